/* What can be told of S3 without a server. Nothing here connects. */
#include "base/alloc.h"
#include "base/sha256.h"
#include "config/paths.h"
#include "store/config.h"
#include "store/s3/address.h"
#include "store/sigv4.h"
#include "store/url.h"
#include "store/xml.h"
#include "support/test.h"

static struct error err;

static void assert_text(char *found, const char *expected)
{
    assert_non_null(found);
    assert_string_equal(found, expected);
    free(found);
}

static void urls_suit_their_server(void **state)
{
    static const struct {
        struct s3_server server;
        const char *object;
        const char *url;
    } cases[] = {
        {{.region = "eu-west-1"},
         "b/k 1+é=",
         "https://b.s3.eu-west-1.amazonaws.com/k%201%2B%C3%A9%3D"},
        {{.region = "cn-north-1"}, "b", "https://b.s3.cn-north-1.amazonaws.com.cn/"},
        {{.region = "r"}, "a.b/k", "https://s3.r.amazonaws.com/a.b/k"},
        {{.region = "r", .path_style = "true"}, "b/k", "https://s3.r.amazonaws.com/b/k"},
        {{.endpoint = "http://minio:9000/"}, "b/k", "http://minio:9000/b/k"},
        {{.endpoint = "HTTP://gate/s3/"}, "b", "http://gate/s3/b"},
        {{.endpoint = "minio:9000", .avoids_tls = true}, "b/k", "http://minio:9000/b/k"},
        {{.endpoint = "s3.test", .path_style = "false"}, "b/k", "https://b.s3.test/k"},
        {{.endpoint = "http://10.0.0.1:9", .path_style = "false"}, "b/k", "http://10.0.0.1:9/b/k"},
        {{.endpoint = "http://[::1]:9", .path_style = "false"}, "b/k", "http://[::1]:9/b/k"},
        {{.endpoint = "oss-x.aliyuncs.com"}, "b/k", "https://b.oss-x.aliyuncs.com/k"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf url = {0};

        s3_append_url(&url, &cases[i].server, cases[i].object);
        assert_text(buf_take_text(&url), cases[i].url);
    }
}

/* The expected value is botocore's, for the same request and moment. MinIO judges those for S3. */
static void other_services_get_their_body_and_path_signed(void **state)
{
    struct http_signer signer = {.region = "eu-west-1", .service = "glue"};
    struct http_request request = {.method = "POST",
                                   .url = "https://h.test:8443/v1/a%1Fb/t%20x?b=2&a-b=%2F&a=1&c",
                                   .body = span_of_text("{}"),
                                   .signer = &signer};
    struct credentials credentials = credentials_of("KEY", "SECRET", "TOKEN", 0);
    struct properties headers = {0};

    (void)state;
    properties_set(&headers, "X-Note", " two  spaces ");
    sigv4_sign(&request, &credentials, INT64_C(1700000000000), &headers);
    assert_string_equal(strrchr(properties_get(&headers, "Authorization"), '=') + 1,
                        "dc3dd2eae8c25dada401facc5b8a9524b23ab0a2fc21b2c6a01052093c7fd668");
    properties_free(&headers);
    credentials_free(&credentials);
}

/* The expected value is Python's, for every length of key and text over three blocks. */
static void hmac_is_right_at_every_length(void **state)
{
    uint8_t bytes[200] = {0};
    struct buf hex = {0};

    (void)state;
    for (size_t len = 0; len < sizeof bytes; len++)
        sha256_hmac((struct span){bytes, len}, (struct span){bytes, sizeof bytes - len}, bytes);
    buf_append_hex(&hex, (struct span){bytes, SHA256_BYTES});
    assert_text(buf_take_text(&hex),
                "0a675c030655572bece6cd83b36dbd8526a2d17e3ab4b773839899b879ac8c9a");
}

static const char reply[] = "<R "
                            "xmlns=\"x\"><KeyCount>1</KeyCount><Key>a&amp;&#233;&#x41;&b;</"
                            "Key><Empty/><T>2024-02-29T01:00:00.25+01:00</T></R>";

static void xml_gives_texts_and_times(void **state)
{
    (void)state;
    assert_text(xml_text(span_of_text(reply), "Key"), "a&éA&b;");
    assert_text(xml_text(span_of_text(reply), "Empty"), "");
    assert_null(xml_text(span_of_text(reply), "Ke"));
    assert_int_equal(xml_time_ms("2024-02-29T01:00:00.25+01:00"), INT64_C(1709164800250));
    assert_int_equal(xml_time_ms("2024-02-29T00:00:00Z"), INT64_C(1709164800000));
    assert_int_equal(xml_time_ms("yesterday"), 0);
}

static void damaged_replies_are_read_within_their_bounds(void **state)
{
    static const char *const names[] = {"R", "Key", "Empty", "T"};
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < 20000; round++) {
        size_t len = 1 + (size_t)rand_r(&seed) % strlen(reply);
        uint8_t *bytes = memcpy(xmalloc(len), reply, len);
        struct buf plain = {0};

        for (int i = 0; i < 3; i++)
            bytes[(size_t)rand_r(&seed) % len] = (uint8_t) "<>/&#;%x9."[rand_r(&seed) % 11];

        char *text = xml_text((struct span){bytes, len}, names[round % 4]);

        assert_true(!text || strlen(text) < len);
        xml_time_ms(text);
        url_append_unescaped_query(&plain, (struct span){bytes, len});
        assert_true(plain.len <= len);
        buf_free(&plain);
        free(text);
        free(bytes);
    }
}

static void settings_go_by_many_names(void **state)
{
    struct store_config config = {0};

    (void)state;
    assert_ok(store_config_set(&config, "fs.oss.accessKeyId", " k\r\n", &err));
    assert_ok(store_config_set(&config, "s3.access-key", "k", &err));
    assert_fails(store_config_set(&config, "fs.s3a.access.key", "other", &err), "keep one");
    assert_fails(store_config_check(&config, &err), "incomplete");
    assert_ok(store_config_set(&config, "s3.path.style.access", "True", &err));
    assert_string_equal(config.values[STORE_PATH_STYLE], "true");
    assert_fails(store_config_set(&config, "s3.endpoint", "http://u:p@h", &err), "no user");
    assert_fails(store_config_set(&config, "client.region", "a.test/", &err), "a region");
    assert_fails(store_config_set(&config, "s3.sse.type", "custom", &err), "server's keys");
    assert_false(store_config_knows("fs.s3a.threads.max"));
    store_config_free(&config);
}

static void a_warehouse_has_one_spelling(void **state)
{
    char *uri;

    (void)state;
    assert_ok(paths_resolve_warehouse("S3A://b/A b//", "/", &uri, &err));
    assert_text(uri, "s3a://b/A b");
    assert_ok(paths_resolve_warehouse("oss://b/", "/", &uri, &err));
    assert_text(uri, "oss://b");
    assert_fails(paths_resolve_warehouse("s3://b/a/../c", "/", &uri, &err), "cannot hold");
    assert_fails(paths_resolve_warehouse("s3://b//c", "/", &uri, &err), "cannot hold");
    assert_fails(paths_resolve_warehouse("s3:///c", "/", &uri, &err), "name of a bucket");
    assert_fails(paths_resolve_warehouse("hdfs://h/c", "/", &uri, &err), "hdfs:// is not");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_suit_their_server),
        cmocka_unit_test(other_services_get_their_body_and_path_signed),
        cmocka_unit_test(hmac_is_right_at_every_length),
        cmocka_unit_test(xml_gives_texts_and_times),
        cmocka_unit_test(damaged_replies_are_read_within_their_bounds),
        cmocka_unit_test(settings_go_by_many_names),
        cmocka_unit_test(a_warehouse_has_one_spelling),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
