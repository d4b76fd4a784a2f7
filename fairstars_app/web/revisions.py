"""Tell a watcher cheaply that a business has changed, so that it asks for the rest only then."""

from fairstars.store.database import Database
from fairstars.store.keys import row_key
from fairstars_app.web.parameters import Id
from fairstars_app.web.routing import Routes


def add_revisions(routes: Routes, database: Database) -> None:
    @routes.get("/business/revision")
    def revision(id: Id) -> int:
        """A number that changes whenever a business's reviews or figures do."""
        [row] = database.rows("business", [row_key("business", id)])
        return row.stamp
