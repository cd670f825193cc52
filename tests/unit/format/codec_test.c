#include "format/codec.h"

#include <pthread.h>

#include "support/test.h"

static const enum codec codecs[] = {CODEC_NONE,    CODEC_ZSTD,    CODEC_SNAPPY,     CODEC_GZIP,
                                    CODEC_DEFLATE, CODEC_LZ4_RAW, CODEC_LZ4_HADOOP, CODEC_BROTLI};

static void append_noise(struct buf *out, size_t len, unsigned symbols, uint64_t *seed)
{
    for (size_t i = 0; i < len; i++)
        buf_append_byte(out, (uint8_t)test_random_below(seed, symbols));
}

static void check_round_trip(enum codec codec, int level, struct span input, size_t head)
{
    struct buf packed = {0};
    struct buf output = {0};
    struct error err;

    codec_compress_sampled(codec, level, input, head, &packed);
    buf_append_byte(&output, '>');
    if (input.len > 0) {
        assert_fails(codec_decompress(codec, buf_span(&packed), input.len - 1, &output, &err),
                     "a compressed block");
    }
    assert_ok(codec_decompress(codec, buf_span(&packed), input.len, &output, &err));
    assert_true(span_equal((struct span){output.data + 1, output.len - 1}, input));
    buf_free(&packed);
    buf_free(&output);
}

static void round_trips_within_an_exact_limit(void **state)
{
    static const size_t sizes[] = {0, 1, 300, 9000, 140000};
    static const unsigned alphabets[] = {1, 16, 256};
    uint64_t seed = 1;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(alphabets); i++) {
        struct buf input = {0};

        append_noise(&input, sizes[i % COUNT_OF(sizes)], alphabets[i / COUNT_OF(sizes)], &seed);
        for (size_t c = 0; c < COUNT_OF(codecs); c++) {
            check_round_trip(codecs[c], 0, buf_span(&input), input.len / 8);
            check_round_trip(codecs[c], 5, buf_span(&input), 0);
        }
        buf_free(&input);
    }
}

static void expands_far_beyond_the_first_guess(void **state)
{
    struct buf input = {0};

    (void)state;
    memset(buf_reserve(&input, 9 * MIB), 'a', 9 * MIB);
    input.len = 9 * MIB;
    for (size_t c = 0; c < COUNT_OF(codecs); c++)
        check_round_trip(codecs[c], 0, buf_span(&input), 0);
    buf_free(&input);
}

static void reads_hadoop_frames_of_several_blocks_and_bare_blocks(void **state)
{
    /* Each block is one run of literals, whose length is in the high half of its first byte. */
    static const uint8_t framed[] = {0, 0, 0, 3, 0,    0,   0, 3, 0x20, 'a', 'b',
                                     0, 0, 0, 2, 0x10, 'c', 0, 0, 0,    0};
    static const uint8_t bare[] = {0x20, 'd', 'e'};
    struct buf output = {0};
    struct error err;

    (void)state;
    assert_ok(
        codec_decompress(CODEC_LZ4_HADOOP, (struct span){framed, sizeof framed}, 3, &output, &err));
    assert_ok(
        codec_decompress(CODEC_LZ4_HADOOP, (struct span){bare, sizeof bare}, 2, &output, &err));
    assert_fails(codec_decompress(CODEC_LZ4_HADOOP, (struct span){framed, 11}, 3, &output, &err),
                 "damaged");
    assert_string_equal(buf_text(&output), "abcde");
    buf_free(&output);
}

static size_t zstd_size(struct span input)
{
    struct buf packed = {0};

    codec_compress_sampled(CODEC_ZSTD, 0, input, 0, &packed);

    size_t len = packed.len;

    buf_free(&packed);
    return len;
}

static void default_zstd_codes_noise_tightly_and_finds_distant_repeats(void **state)
{
    struct buf input = {0};
    uint64_t seed = 2;

    (void)state;
    append_noise(&input, 200000, 16, &seed);
    assert_in_range(zstd_size(buf_span(&input)), 100000, 100500);
    seed = 2;
    append_noise(&input, 200000, 16, &seed);
    assert_in_range(zstd_size(buf_span(&input)), 100000, 120000);
    buf_free(&input);
}

static void survives_mutations(void **state)
{
    struct buf input = {0};
    struct buf packed = {0};
    struct buf output = {0};
    struct error err;
    uint64_t seed = 3;

    (void)state;
    append_noise(&input, 600, 3, &seed);
    for (size_t i = 0; i < 3000; i++) {
        enum codec codec = codecs[i % COUNT_OF(codecs)];

        packed.len = output.len = 0;
        codec_compress(codec, 0, buf_span(&input), &packed);
        packed.data[test_random_below(&seed, packed.len)] = (uint8_t)test_random(&seed);
        if (test_random_below(&seed, 4) == 0)
            packed.len = test_random_below(&seed, packed.len);
        if (!codec_decompress(codec, buf_span(&packed), GIB, &output, &err))
            assert_int_equal(output.len, 0);
        assert_true(output.capacity < 8 * MIB);
    }
    buf_free(&input);
    buf_free(&packed);
    buf_free(&output);
}

static void *compress_a_word(void *size)
{
    *(size_t *)size = zstd_size(span_of_text("word"));
    return NULL;
}

/* LeakSanitizer reports the contexts if the thread leaves them behind. */
static void works_on_a_short_lived_thread(void **state)
{
    pthread_t thread;
    size_t size = 0;

    (void)state;
    assert_int_equal(pthread_create(&thread, NULL, compress_a_word, &size), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(size, zstd_size(span_of_text("word")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_within_an_exact_limit),
        cmocka_unit_test(expands_far_beyond_the_first_guess),
        cmocka_unit_test(default_zstd_codes_noise_tightly_and_finds_distant_repeats),
        cmocka_unit_test(reads_hadoop_frames_of_several_blocks_and_bare_blocks),
        cmocka_unit_test(survives_mutations),
        cmocka_unit_test(works_on_a_short_lived_thread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
