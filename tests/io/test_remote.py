import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import polars as pl
import pytest

import rsframe as rs
from rsframe.errors import ReadError, RsframeError
from rsframe.io.source import open_source, scan


def put(path, rows):
    pl.DataFrame(rows).write_parquet(path, mkdir=True)


def read(source, **options):
    return scan(source, **options).collect().to_dict(as_series=False)


@pytest.fixture
def bucket(tmp_path):
    """Options for a server on the loopback address that serves tmp_path as the S3 bucket `b`."""

    class Store(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            file = tmp_path / unquote(url.path).removeprefix("/b").lstrip("/")
            if "list-type" in url.query:
                self.reply(200, self.listing(parse_qs(url.query).get("prefix", [""])[0]))
            elif not file.is_file():
                self.reply(404, b"")
            elif wanted := self.headers["Range"]:
                content, (first, last) = file.read_bytes(), wanted.removeprefix("bytes=").split("-")
                start = int(first) if first else max(0, len(content) - int(last))
                stop = min(len(content), int(last) + 1) if first and last else len(content)
                self.reply(206, content[start:stop], f"bytes {start}-{stop - 1}/{len(content)}")
            else:
                self.reply(200, file.read_bytes())

        do_HEAD = do_GET

        def listing(self, prefix):
            files = {f.relative_to(tmp_path).as_posix(): f for f in tmp_path.rglob("*")}
            entries = "".join(
                f"<Contents><Key>{key}</Key><Size>{file.stat().st_size}</Size>"
                "<LastModified>2024-01-01T00:00:00Z</LastModified></Contents>"
                for key, file in sorted(files.items())
                if key.startswith(prefix) and file.is_file()
            )
            return f"<ListBucketResult>{entries}</ListBucketResult>".encode()

        def reply(self, status, body, span=None):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
            self.send_header("ETag", '"0"')
            if span:
                self.send_header("Content-Range", span)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {
            "aws_endpoint_url": f"http://127.0.0.1:{server.server_port}",
            "aws_allow_http": "true",
            "aws_region": "test",
            "aws_access_key_id": "test",
            "aws_secret_access_key": "test",
            "max_retries": 0,
        }
        server.shutdown()


def test_cloud_urls(tmp_path, bucket):
    put(tmp_path / "t" / "shop=007" / "p.parquet", {"a": [1, 2]})
    put(tmp_path / "t" / "shop=12" / "p.parquet", {"a": [3], "b": ["x"]})
    put(tmp_path / "t" / "_temporary" / "p.parquet", {"a": [9]})
    put(tmp_path / "spark.parquet" / "p.parquet", {"a": [4]})
    (tmp_path / "t" / "_manifest.json").write_text("{}")
    whole = {"a": [1, 2, 3], "b": [None, None, "x"], "shop": ["007", "007", "12"]}
    for url in ("s3://b/t", "s3://b/t/", "s3://b/t/*/*.parquet"):
        assert read(url, storage_options=bucket) == whole
    for url in ("s3://b/t/shop=12", "s3://b/t/shop=12/p.parquet"):
        frame = open_source(url, storage_options=bucket).frame({"shop": pl.String()})
        assert frame.collect().rows() == [(3, "x", "12")]
    assert read("s3://b/spark.parquet/", storage_options=bucket) == {"a": [4]}
    for url in ("s3://b/gone.parquet", "s3://b/gone"):
        with pytest.raises(ReadError, match="s3://b/gone"):
            scan(url, storage_options=bucket)


def test_a_remote_table_with_a_log_is_read_by_its_root_only(tmp_path, bucket):
    for value in (1, 2):
        pl.DataFrame({"a": [value], "day": [1]}).write_delta(
            tmp_path / "lake" / "t", mode="overwrite", delta_write_options={"partition_by": "day"}
        )
    assert read("s3://b/lake/t", storage_options=bucket) == {"a": [2], "day": [1]}
    for table, log in (("ice", "metadata/v1.metadata.json"), ("hudi", ".hoodie/hoodie.properties")):
        put(tmp_path / table / "data" / "p.parquet", {"a": [1]})
        put(tmp_path / table / log, {"a": [0]})
    for inside in ("lake", "lake/t/day=1", "lake/t/**/*.parquet", "ice", "ice/data", "hudi/data"):
        with pytest.raises(ReadError, match="transaction log"):
            scan(f"s3://b/{inside}", storage_options=bucket)


def test_remote_files_need_no_suffix(tmp_path, bucket):
    put(tmp_path / "t" / "000000_0", {"a": [1]})
    put(tmp_path / "t" / "more.parquet", {"a": [2]})
    assert read("s3://b/t", storage_options=bucket) == {"a": [1, 2]}


def test_secrets_in_a_url_are_never_shown_or_stored(tmp_path, bucket):
    rows = pl.DataFrame({"x": ["a", "b"] * 9, "y": [0, 1] * 9})
    put(tmp_path / "rows.parquet", rows)
    put(tmp_path / "other.parquet", {"x": [1]})
    (tmp_path / "broken.parquet").write_text("this is not a Parquet file")
    host = bucket["aws_endpoint_url"].replace("//", "//ann:hunter2@")

    def signed(name):
        return f"{host}/{name}?se=2030-01-01T00:00&sig=a/hunter2%3D"

    model = rs.fit(signed("rows.parquet"), "y")
    model.save(tmp_path / "m.rough")
    reports = [
        model.score_parquet(signed("rows.parquet"), tmp_path / target)
        for target in ("out/one.parquet", "out/parts")
    ]
    said = [repr(open_source(signed("rows.parquet"))), *(each.to_json() for each in reports)]
    for file in [tmp_path / "m.rough", *(tmp_path / "out").rglob("*.parquet")]:
        said += [str(file), str(file.read_bytes())]
    names = ("gone.parquet", "broken.parquet", "other.parquet", "rows.csv", "folder")
    for source in [*map(signed, names), [signed("rows.parquet"), signed("other.parquet")]]:
        with pytest.raises(RsframeError, match=r"127\.0\.0\.1") as caught:
            model.score_parquet(source, tmp_path / "failed.parquet")
        said += traceback.format_exception(caught.value)
    assert [text for text in said if "hunter2" in text] == []
