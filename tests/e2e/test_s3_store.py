"""The store's calls against a real MinIO, and its search for credentials against local mocks."""

import datetime
import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote

import pytest

from harness.certificates import make_server_context
from harness.environment import program, spawn
from harness.http_proxy import HttpProxy, Mock, Reply, s3_error
from harness.minio import ACCESS_KEY, SECRET_KEY
from harness.s3_lake import S3Path

MIB = 1 << 20
NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


class Store:
    """One run of drivers/store_calls.c, whose calls are its methods."""

    def __init__(self, environment, settings):
        self._process = spawn(
            ["env", *map("=".join, environment.items()), program("tests/store_calls")]
            + [word for pair in settings.items() for word in pair],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def __getattr__(self, name):
        def call(*words):
            answer = self._ask(name, *words)
            assert not answer["error"], answer["error"]
            return answer["result"]

        return call

    def error_of(self, *words):
        error = self._ask(*words)["error"]
        assert error and SECRET_KEY not in error
        return error

    def close(self):
        self._process.communicate()
        assert self._process.returncode == 0

    def _ask(self, *words):
        print(json.dumps(words, default=str), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@pytest.fixture
def proxy(minio, cleanup):
    return cleanup.enter_context(HttpProxy(minio.port))


@pytest.fixture
def bucket(minio):
    return S3Path(minio.files, f"s3://{minio.create_bucket()}")


@pytest.fixture
def open_store(minio, proxy, cleanup):
    def start(environment=None, settings=None):
        store = Store(minio.environment(proxy.endpoint) | (environment or {}), settings or {})
        cleanup.callback(store.close)
        return store

    return start


def once(proxy, applies, answer):
    """The first request that `applies` to gets this answer."""

    def take(request):
        if not applies(request):
            return proxy.forward(request)
        proxy.answer = proxy.forward
        return answer(request)

    proxy.answer = take


def lose_reply(proxy, applies):
    once(proxy, applies, lambda request: proxy.forward(request) and None)


def test_one_of_many_creators_wins_though_all_write_the_same(open_store, bucket):
    stores = [open_store() for _ in range(4)]
    with ThreadPoolExecutor(len(stores)) as pool:
        for key in [bucket / f"v{number}" for number in range(10)]:
            won = [pool.submit(store.create, key, "same") for store in stores]
            assert sum(future.result() for future in won) == 1
    assert len(bucket.sizes()) == 10


def test_a_lost_reply_is_resolved_by_reading_back(open_store, proxy, bucket):
    store, rival = open_store(), open_store()
    lose_reply(proxy, lambda request: request.target.endswith("/ours"))
    assert store.create(bucket / "ours", "x") is True

    def let_the_rival_in(_):
        assert rival.create(bucket / "theirs", "x")

    once(proxy, lambda request: request.target.endswith("/theirs"), let_the_rival_in)
    assert store.create(bucket / "theirs", "x") is False
    once(proxy, lambda _: True, lambda _: s3_error(409, "ConditionalRequestConflict"))
    assert store.create(bucket / "contended", "x") is True


def test_a_store_that_ignores_the_condition_is_refused(open_store, bucket):
    with Mock(lambda _: Reply(200)) as careless:
        store = open_store({"AWS_ENDPOINT_URL": careless.endpoint})
        assert "ignores If-None-Match" in store.error_of("create", bucket / "v1", "x")
    assert all(request.target.endswith(".tmp") for request in careless.requests)


@pytest.mark.parametrize("many", [3, pytest.param(1003, marks=pytest.mark.slow)])
def test_keys_stay_text_in_listings(open_store, minio, bucket, many):
    store = open_store(minio.environment())
    odd = ["a b", "a+b", "a%20b", "a&b=<c>", "é?#", "tab\tbed", "x/y z/deep", "skipped/hidden"]
    folder = bucket / "f +&%"
    for name in odd:
        assert store.create(folder / name, name)
        assert (folder / name).read_text() == name
    store.upload(folder / "many/", "/dev/null", many)
    assert store.create(f"{folder}-beside", "") and store.exists(f"{folder}-beside")

    found = {key.removeprefix(f"{folder}/"): ms for key, ms in store.walk(folder).items()}
    assert {name for name, ms in found.items() if ms} == set(folder.sizes()) - {"skipped/hidden"}
    assert {name for name, ms in found.items() if not ms} == {"x", "x/y z", "skipped", "many"}
    assert sum(name.startswith("many/") for name in found) == many
    assert abs(found["a b"] / 1000 - time.time()) < 600
    store.remove_folder(folder)
    assert list(bucket.sizes()) == ["f +&%-beside"]


def test_a_listing_goes_on_to_its_last_page_or_fails(open_store):
    def page(request):
        query = parse_qs(request.target.partition("?")[2])
        [prefix], [token] = query["prefix"], query.get("continuation-token", [""])
        more = f"<IsTruncated>{str(len(token) < 4).lower()}</IsTruncated>"
        if prefix == "whole/":
            more += f"<NextContinuationToken>{token}+=</NextContinuationToken>"
        keys = f"<Contents><Key>{prefix}k{token}</Key></Contents>"
        return Reply(200, f"<ListBucketResult>{keys}{more}</ListBucketResult>".encode())

    with Mock(page) as server:
        store = open_store({"AWS_ENDPOINT_URL": server.endpoint})
        assert list(store.walk("s3://b/whole")) == [f"s3://b/whole/k{'+=' * n}" for n in range(3)]
        assert "breaks off" in store.error_of("walk", "s3://b/cut")


def test_transfers_in_parts_and_ranges(open_store, proxy, minio, bucket, tmp_path):
    store, local, copy = open_store(), tmp_path / "local", tmp_path / "copy"

    def check_upload(name, size, count):
        local.write_bytes(random.Random(size).randbytes(size))
        store.upload(bucket / name, local, count)
        for index in range(count):
            with minio.files.open_input_stream(f"{bucket.name}/{name}{index}") as stream:
                assert stream.read() == local.read_bytes()

    def count_download(name, readers):
        proxy.requests.clear()
        store.download(bucket / name, copy, readers)
        assert copy.read_bytes() == local.read_bytes()
        return len(proxy.requests)

    for size in [0, 1, 300_000]:
        check_upload(f"small{size}-", size, 1)
        assert count_download(f"small{size}-0", 7) == 1
    check_upload("whole", 5 * MIB, 1)
    assert count_download("whole0", 200) <= 10
    lose_reply(proxy, lambda request: request.method == "POST" and "uploadId" in request.target)
    check_upload("parts", 16 * MIB + 1, 1)
    assert count_download("parts0", 4) <= 12
    lose_reply(proxy, lambda request: "partNumber" in request.target)
    check_upload("more than memory holds", 6 * MIB, 8)

    proxy.requests.clear()
    once(proxy, lambda sent: "partNumber=2" in sent.target, lambda _: s3_error(400, "Bad"))
    assert "HTTP 400, Bad" in store.error_of("upload", bucket / "failed", local, 1)
    assert proxy.requests[-1].method == "DELETE" and "uploadId" in proxy.requests[-1].target
    assert not store.exists(bucket / "failed0")
    once(
        proxy,
        lambda request: request.method == "POST" and "uploadId" in request.target,
        lambda _: s3_error(200, "InternalError"),
    )
    check_upload("late error", 6 * MIB, 1)


def test_a_pending_file_can_be_made_young(open_store, bucket):
    store, key = open_store(), bucket / "a b+c"
    store.create(key, "kept")
    before = store.walk(bucket)[str(key)]
    time.sleep(0.01)
    store.touch(key)
    assert store.walk(bucket)[str(key)] > before
    assert key.read_text() == "kept"


def test_only_old_uploads_are_aborted(open_store):
    """MinIO lists uploads only by their whole key, so a mock answers as AWS documents it."""
    uploads = "".join(
        f"<Upload><Key>{quote(key)}</Key><UploadId>{year}</UploadId>"
        f"<Initiated>{year}-01-01T00:00:00.000Z</Initiated></Upload>"
        for key, year in [("t/old é", 2001), ("t/young", 2003), ("t2/other", 2000)]
    )
    page = f"<ListMultipartUploadsResult><EncodingType>url</EncodingType>{uploads}"
    with Mock(lambda _: Reply(200, f"{page}</ListMultipartUploadsResult>".encode())) as server:
        open_store({"AWS_ENDPOINT_URL": server.endpoint}).abort_uploads("s3://b/t", 10**12)
    aborted = [request.target for request in server.requests if request.method == "DELETE"]
    assert aborted == ["/b/t/old%20%C3%A9?uploadId=2001"]


def test_the_region_of_a_bucket_is_learnt(open_store, proxy, bucket):
    store = open_store({"AWS_REGION": "eu-west-9"})
    wrong = s3_error(400, "AuthorizationHeaderMalformed", "<Region>us-east-1</Region>")
    once(proxy, lambda _: True, lambda _: wrong)
    assert not store.exists(bucket / "a") and not store.exists(bucket / "b")
    regions = [request.headers["Authorization"].split("/")[2] for request in proxy.requests]
    assert regions == ["eu-west-9", "us-east-1", "us-east-1"]


def test_encryption_is_asked_for(open_store):
    settings = {"fs.s3a.encryption.algorithm": "SSE-KMS", "s3.sse.key": "arn:key"}
    with Mock(lambda _: s3_error(403, "AccessDenied")) as server:
        store = open_store({"AWS_ENDPOINT_URL": server.endpoint}, settings)
        assert "AccessDenied" in store.error_of("create", "s3://b/k", "")
    assert server.requests[0].headers["x-amz-server-side-encryption"] == "aws:kms"
    assert server.requests[0].headers["x-amz-server-side-encryption-aws-kms-key-id"] == "arn:key"


def test_certificates_are_verified(open_store, minio, bucket, tmp_path):
    with HttpProxy(minio.port, make_server_context(tmp_path)) as secure:
        environment = {"AWS_ENDPOINT_URL": secure.endpoint.removeprefix("https://")}
        assert "not trusted" in open_store(environment).error_of("exists", bucket / "a")
        assert not secure.requests
        environment["AWS_CA_BUNDLE"] = str(tmp_path / "ca.pem")
        assert open_store(environment).create(bucket / "a", "")


def key_of(request):
    return request.headers["Authorization"].partition("Credential=")[2].partition("/")[0]


@pytest.fixture
def signer_of(proxy):
    """Tells the key and the token that a store signs with."""
    proxy.answer = lambda _: s3_error(404, "NoSuchKey")

    def ask(store, location="s3://b/k"):
        store.exists(location)
        return key_of(proxy.requests[-1]), proxy.requests[-1].headers["X-Amz-Security-Token"]

    return ask


def test_profiles_as_users_save_them(open_store, bucket, tmp_path):
    keys = tmp_path / ".aws/credentials"
    keys.parent.mkdir()
    environment = NO_KEYS | {"HOME": str(tmp_path), "AWS_SHARED_CREDENTIALS_FILE": ""}
    text = (
        "\ufeff[ work ] # mine\r\n; old keys\r\n  AWS_ACCESS_KEY_ID={}\r\n"
        '  aws_secret_access_key = "{}"  # rotated\r\n[default]\r\naws_access_key_id = other'
    )
    keys.write_text(text.format(ACCESS_KEY, "revoked"))
    store = open_store(environment | {"AWS_PROFILE": "work"})
    assert "check the secret key" in store.error_of("exists", bucket / "a")
    keys.write_text(text.format(ACCESS_KEY, SECRET_KEY))
    assert not store.exists(bucket / "a")

    def error_with(profile):
        return open_store(environment | {"AWS_PROFILE": profile}).error_of("exists", bucket / "a")

    assert "needs aws_access_key_id and aws_secret_access_key" in error_with("")
    assert "no AWS profile play" in error_with("play")
    keys.write_text(text, encoding="utf-16")
    assert "not in UTF-8" in error_with("work")


def test_the_config_file_gives_the_endpoint_and_the_region(open_store, proxy, bucket, tmp_path):
    config = tmp_path / "config"
    config.write_text(
        "[profile p]\nregion = us-east-1\nservices = own\n"
        f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
        f"endpoint_url = {proxy.endpoint}/for-other-services\n"
        f"[services own]\ns3 =\n  endpoint_url = {proxy.endpoint}\n"
    )
    # Were the file not read, the proxy would be asked to connect, and refuse.
    environment = {"AWS_ENDPOINT_URL": "", "AWS_REGION": "", "https_proxy": proxy.endpoint}
    environment |= {"AWS_CONFIG_FILE": str(config), "AWS_ACCESS_KEY_ID": "the profile comes first"}
    assert open_store(environment, {"s3.profile-name": "p"}).create(bucket / "a", "")


class Issuer:
    """Hands out KEY1, KEY2 and so on, which last so many seconds, as all three services do."""

    def __init__(self):
        self.count = 0
        self.seconds = 0
        self.is_down = False
        self.forms = []

    def __call__(self, request):
        if self.is_down:
            return Reply(404)
        if request.target == "/latest/api/token":
            return Reply(200, b"session")
        if request.target.startswith("/latest"):
            assert request.headers["X-aws-ec2-metadata-token"] == "session"
            if not request.target.endswith("/role"):
                return Reply(200, b"role\n")
        self.count += 1
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=self.seconds)
        fields = {"AccessKeyId": f"KEY{self.count}", "SecretAccessKey": SECRET_KEY}
        fields["Expiration"] = end.isoformat()
        if request.method == "GET":
            return Reply(200, json.dumps(fields | {"Token": "a&b"}).encode())
        self.forms.append(parse_qs(request.body.decode()))
        xml = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        return Reply(200, f"<R>{xml}<SessionToken>a&amp;b</SessionToken></R>".encode())


@pytest.mark.parametrize("kind", ["instance", "container", "web identity", "role"])
def test_temporary_credentials_are_renewed(open_store, proxy, signer_of, cleanup, tmp_path, kind):
    issuer, token, config = Issuer(), tmp_path / "token", tmp_path / "config"
    mock = cleanup.enter_context(Mock(issuer))
    token.write_text("proof+/=\n")
    config.write_text(
        "[default]\nrole_arn = arn:r\nsource_profile = base\n"
        "[profile base]\naws_access_key_id = BASE\naws_secret_access_key = s\n"
    )
    environment = {
        "instance": {"AWS_EC2_METADATA_DISABLED": "false"},
        "container": {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{mock.endpoint}/keys",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token),
        },
        "web identity": {"AWS_ROLE_ARN": "arn:r", "AWS_WEB_IDENTITY_TOKEN_FILE": str(token)},
        "role": {"AWS_CONFIG_FILE": str(config)},
    }[kind]
    mocked = dict.fromkeys(
        ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL_STS"], mock.endpoint
    )
    store = open_store(NO_KEYS | mocked | environment)
    assert signer_of(store) == ("KEY1", "a&b")
    issuer.seconds = 3600
    assert [signer_of(store)[0] for _ in range(2)] == ["KEY2", "KEY2"]
    if kind == "container":
        assert mock.requests[0].headers["Authorization"] == "proof+/="
    elif kind == "web identity":
        assert issuer.forms[0]["WebIdentityToken"] == ["proof+/="]
    elif kind == "role":
        assert (key_of(mock.requests[0]), issuer.forms[0]["RoleArn"]) == ("BASE", ["arn:r"])

    absent, expired = s3_error(404, "NoSuchKey"), s3_error(400, "ExpiredToken")
    proxy.answer = lambda request: expired if key_of(request) == "KEY2" else absent
    assert signer_of(store)[0] == "KEY3"
    issuer.is_down = True
    replies = [absent, expired]
    proxy.answer = lambda _: replies.pop()
    assert signer_of(store)[0] == "KEY3"


def test_the_instance_is_not_asked_if_that_is_turned_off(open_store):
    with Mock(Issuer()) as mock:
        store = open_store(NO_KEYS | {"AWS_EC2_METADATA_SERVICE_ENDPOINT": mock.endpoint})
        assert "found no AWS credentials" in store.error_of("exists", "s3://b/k")
    assert not mock.requests


def test_grants_go_by_the_longest_prefix_and_are_renewed(open_store, signer_of):
    def keys(name, **more):
        return {"s3.access-key-id": name, "s3.secret-access-key": "s"} | more

    store = open_store({"AWS_SESSION_TOKEN": "own"})
    store.grant("s3://b/db/", keys("DB"))
    store.grant("s3://b/db/t", keys("OLD", **{"s3.session-token-expires-at-ms": "1"}), keys("NEW"))
    assert signer_of(store, "s3a://b/db/t/f") == ("NEW", None)
    assert signer_of(store, "s3://b/db/u/f") == ("DB", None)
    assert signer_of(store, "s3://b/elsewhere") == (ACCESS_KEY, "own")
    store.grant("s3://b/db/", keys("AGAIN", **{"s3.session-token": "t"}))
    assert signer_of(store, "s3://b/db/u/f") == ("AGAIN", "t")
