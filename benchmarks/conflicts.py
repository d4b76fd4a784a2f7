"""The `fairstars` command, logging how many commits Redis refused as another had come first."""

import os
import re
from typing import Any
from unittest.mock import patch


def conflict_share(logs: str) -> float:
    counts = re.findall(r"commits (\d+), conflicts (\d+)\n", logs)
    return sum(int(lost) for _, lost in counts) / sum(int(sent) for sent, _ in counts)


def main() -> None:
    from fairstars.store.writing.transaction import Transaction
    from fairstars_app import cli

    commit = Transaction.commit

    def counted(transaction: Transaction, calls: Any) -> list[Any]:
        if replies := commit(transaction, calls):
            os.write(2, b"commits %d, conflicts %d\n" % (len(replies), replies.count(b"conflict")))
        return replies

    with patch.object(Transaction, "commit", counted):
        cli.main()


if __name__ == "__main__":
    main()
