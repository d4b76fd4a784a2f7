import pytest

from fairstars.errors import FairstarsError
from offline.reading import read_reviews


def test_a_shop_export_maps_by_its_usual_names_and_prints_the_mapping(read, capsys):
    [review] = read("Product ID,SKU,RATING,Body,Review Date\n01,x,5,Fine,2024-07-25\n")
    assert (review.business_id, review.stars, review.text) == ("01", 5, "Fine")
    mapping = "business_id=Product ID, stars=RATING, text=Body, created_at=Review Date"
    assert mapping in capsys.readouterr().err


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("sku,rating,score", "stars could be 'rating' or 'score'.*'sku', 'rating', 'score'"),
        ("sku,rating,rating", "rename one"),
        ("sku;note;avis", "--column stars=NAME. Columns found: 'sku', 'note', 'avis'"),
        ("ware,rating,body", "--business ID.*'ware', 'rating', 'body'"),
    ],
)
def test_an_ambiguous_or_missing_column_lists_the_columns(read, header, message):
    with pytest.raises(FairstarsError, match=message):
        read(f"{header}\na,1,2\n")


def test_named_columns_win_and_an_empty_name_leaves_a_field_out(read):
    columns = {"stars": "note", "text": "Title", "user_id": ""}
    [review] = read("sku,rating,Note,title,user\na,1,4,Fine,u\n", columns=columns)
    assert (review.stars, review.text, review.title, review.user_id) == (4, "Fine", None, None)


@pytest.mark.parametrize("content", ["sku,rating\na,1\n", '{"sku": "a", "rating": 1}\n'])
def test_a_mistyped_option_is_refused(read, content):
    with pytest.raises(FairstarsError, match="no column 'bdoy'"):
        read(content, columns={"text": "bdoy"})
    with pytest.raises(FairstarsError, match="no field 'star'"):
        read(content, columns={"star": "rating"})


def test_a_file_about_one_app_needs_a_business_only_for_ratings(read, write):
    content = "reviewId,userName,content,score,at\nr,u,Crashes,1,2024-07-25\n"
    assert [review.business_id for review in read_reviews([write(content)])] == ["unknown"]
    assert [review.business_id for review in read(content, business="app")] == ["app"]


def test_unmapped_text_is_not_passed_over_in_silence(read, capsys):
    read("sku,rating,avis\na,4,Bien\n")
    assert "--column text=NAME" in capsys.readouterr().err
