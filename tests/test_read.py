import bz2
import gzip
import io
import json
import lzma
import re
import zipfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from qsift import InputError, read_table
from qsift.data import sources

TABLE = pl.DataFrame(
    {
        "dur": [0.5, 1234.25, 3e-05, None, 1.125, 7.0],
        "bytes": [1, 20, 3000, 4, 5, 1234567],
        "note": ["café", "a, b; c", "tcp", "x", 'say "hi"', "y"],
        "label": ["ok", "ok", "bad", "ok", "bad", "ok"],
    }
)
CSV = TABLE.write_csv()


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(stream):
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("flows.csv", CSV)


FORMS = {
    "plain": CSV.encode(),
    "bom-crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CSV.replace("\n", "\r").encode(),
    "utf-16": TABLE.write_csv(separator="\t").encode("utf-16"),
    "windows-1252": CSV.encode("cp1252"),
    "decimal-comma": TABLE.write_csv(separator=";", decimal_comma=True).encode(),
    "quoted-decimal-comma": TABLE.write_csv(decimal_comma=True, quote_style="always").replace('""\n', "\n").encode(),
    "thousands": CSV.replace("1234.25", '"1,234.25"')
    .replace("1234567", '"1,234,567"')
    .replace("3000", '"3,000"')
    .encode(),
    "pipes": TABLE.write_csv(separator="|").encode(),
    "title": ("Flows, March\nExported:,2024,,\n\n" + CSV).encode(),
    "blank-rows": ("\n" + CSV.replace("ok\n", "ok\n\n,,,\n")).encode(),
    "padding": CSV.replace("dur,bytes", " dur , bytes").replace(",20,", ", 20 ,").replace(",bad", ", bad ").encode(),
    "trailing-separator": CSV.replace("\n", ",\n").encode(),
    "no-last-newline": CSV.rstrip().encode(),
    "header-again": CSV.replace("bad\n", "bad\ndur,bytes,note,label\n", 1).encode(),
    "missing-as-text": CSV.replace("\n,4", "\nN/A,4").encode(),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": written(zipped),
    "parquet": written(TABLE.write_parquet),
    "json-lines": TABLE.write_ndjson().encode(),
    "xlsx": written(lambda stream: TABLE.write_excel(stream, position="B3")),
}


@pytest.fixture
def read(tmp_path):
    def from_content(content, **options):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "input", **options)

    return from_content


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_table(read, form):
    assert_frame_equal(read(FORMS[form]), TABLE, check_dtypes=form != "thousands", check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_block_boundaries_change_nothing(read, monkeypatch, encoding):
    rows = [(n, "-", "plain") for n in range(300)] + [(1.6, 2, "two\nlines, café")] * 40
    table = pl.DataFrame(
        rows, schema={"late": pl.Float64, "gaps": pl.String, "text": pl.String}, orient="row", strict=False
    )
    monkeypatch.setattr(sources, "BLOCK_BYTES", 334)
    result = read(table.write_csv(line_terminator="\r\n").encode(encoding))
    assert_frame_equal(result, table.with_columns(pl.col("gaps").cast(pl.Int64, strict=False)))


def test_headerless_rows_are_all_kept(read):
    assert read("1.5,,,x\n2,3,4,y\n5,6,7,y\n").rows() == [
        (1.5, None, None, "x"),
        (2, 3, 4, "y"),
        (5, 6, 7, "y"),
    ]


def test_odd_cells_do_not_change_how_the_rest_is_read(read):
    assert read("proto,bytes\ntcp,#VALUE!\nudp,2\nudp,3\n").columns == ["proto", "bytes"]
    assert read('rate,ports\n1.234,"22,80"\n2.500,"53,80"\n3.125,ssh\n')["rate"].to_list() == [1.234, 2.5, 3.125]
    assert read("a,b\n1,señal €\n2,x\n3,y\n")["b"][0] == "señal €"


def test_repeated_names_and_nested_json(read):
    assert read("a, a,b\n1,2,3\n").columns == ["a", "a.1", "b"]
    assert read('{"id": {"port": 1}}\n{"x": 2}\n').to_dicts() == [
        {"id.port": 1, "x": None},
        {"id.port": None, "x": 2},
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ('a\tb\tc\n1\t"Moz\t2\n3\tx\t4\n5\ty"\t6\n', "swallows the rows"),
        ("3,4,5\n1,2,3,4,5\n1,2,3,4,5\n", "line 1 has 3 cell(s)"),
        ("a,b,c\n#1,2,3\n#2,5\n#3,4,5\n", "line 3 has 2 cell(s)"),
        ('{"a": 1}\n{"a": NaN}\n', "line 2 is not"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4 has 2 cell(s) where the table has 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cell(s)"),
        ('a,b\n1,2\n3,"x\n5,6\n7,8\n', "quotation mark"),
        ('{"a": 1}\n{"a": \n', "line 2 is not one whole JSON object"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "nested deeper"),
        (gzip.compress(CSV.encode() * 50)[:-20], "cut short"),
        (FORMS["parquet"][:-30], "cut short"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "...",
)
def test_damage_is_named(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


def test_several_files_and_standard_input(tmp_path, monkeypatch):
    TABLE.write_csv(tmp_path / "a.csv")
    TABLE.select(reversed(TABLE.columns)).rename(str.upper).write_csv(tmp_path / "b.csv")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(FORMS["gzip"]))))
    assert_frame_equal(read_table([tmp_path / "*.csv", "-"]), pl.concat([TABLE] * 3))
    TABLE.drop("dur").write_csv(tmp_path / "c.csv")
    with pytest.raises(InputError, match="only one has 'dur'"):
        read_table(tmp_path / "*.csv")
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "*.tsv")


def test_sql(tmp_path):
    TABLE.write_csv(tmp_path / "my-flows.csv")
    (tmp_path / "costs.json").write_text(json.dumps({"label": "bad", "cost": 9}))
    query = "SELECT SUM(bytes * cost) AS total FROM my_flows JOIN costs USING (label)"
    assert read_table(tmp_path / "*", sql=query).item() == 3005 * 9
    with pytest.raises(InputError, match="the tables are 'costs', 'my_flows'"):
        read_table(tmp_path / "*", sql="SELECT * FROM nowhere")


def test_an_empty_column_holds_its_place_only_without_a_header(tmp_path):
    (tmp_path / "bare.csv").write_text("1,,3,\n4,,6,\n")
    (tmp_path / "named.csv").write_text("a,,c,\n1,,3,\n4,,6,\n")
    assert read_table(tmp_path / "bare.csv").rows() == [(1, None, 3), (4, None, 6)]
    assert read_table(tmp_path / "named.csv").columns == ["a", "c"]
