#include "engine/evolve/widening.h"
#include "support/test.h"

#define OF(type_id)                                                                                \
    {                                                                                              \
        .type.id = (type_id)                                                                       \
    }
#define DECIMAL(precision, scale)                                                                  \
    {                                                                                              \
        .type = { TYPE_DECIMAL, (precision), (scale) }                                             \
    }
#define TEXT(form_, length_)                                                                       \
    {                                                                                              \
        .type.id = TYPE_STRING, .detail = {.form = (form_), .length = (length_) }                  \
    }
#define MOMENT(digits)                                                                             \
    {                                                                                              \
        .type.id = TYPE_TIMESTAMP, .detail = {.has_precision = true, .precision = (digits) }       \
    }

static const struct {
    struct field a, b, both;
} joins[] = {
    {{.type.id = TYPE_INT, .detail.form = FORM_TINYINT}, OF(TYPE_INT), OF(TYPE_INT)},
    {OF(TYPE_BOOLEAN), OF(TYPE_LONG), OF(TYPE_LONG)},
    {OF(TYPE_LONG), DECIMAL(6, 3), DECIMAL(22, 3)},
    {DECIMAL(10, 0), DECIMAL(6, 3), DECIMAL(13, 3)},
    {DECIMAL(38, 0), DECIMAL(2, 1), OF(TYPE_STRING)},
    {OF(TYPE_FLOAT), OF(TYPE_DOUBLE), OF(TYPE_DOUBLE)},
    {OF(TYPE_DATE), MOMENT(0), MOMENT(0)},
    {MOMENT(3), MOMENT(1), MOMENT(3)},
    {TEXT(FORM_PADDED, 9), TEXT(FORM_PLAIN, 5), TEXT(FORM_PLAIN, 9)},
    {TEXT(FORM_PLAIN, 9), OF(TYPE_STRING), OF(TYPE_STRING)},
    {OF(TYPE_INT), OF(TYPE_STRING), OF(TYPE_STRING)},
};

static void two_types_widen_to_the_same_in_either_order(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        struct field a = joins[i].a, b = joins[i].b;

        if (!field_widen(&a, &joins[i].b) || !field_widen(&b, &joins[i].a) ||
            !field_same_type(&a, &joins[i].both) || !field_same_type(&b, &joins[i].both))
            test_fail(__FILE__, __LINE__, "pair %zu", i);
    }
}

static void unrelated_types_give_way(void **state)
{
    static const struct field others[] = {OF(TYPE_DOUBLE), OF(TYPE_BINARY), OF(TYPE_DATE)};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct field field = OF(TYPE_LONG);

        assert_false(field_widen(&field, &others[i]));
        assert_true(field_same_type(&field, &others[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_types_widen_to_the_same_in_either_order),
        cmocka_unit_test(unrelated_types_give_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
