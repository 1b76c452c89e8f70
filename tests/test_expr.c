/* Expressions: parsing, evaluation, and what is refused. */
#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "tests/support/manifests.h"

/* Slots a, b and c hold numbers, and slot d the word that is also spelled w. */
static const kg_expr *look_up(void *scope, const char *name, size_t length) {
    (void)scope;
    if (length == 1 && *name >= 'a' && *name <= 'd')
        return kg_expr_variable(&test_arena, *name - 'a', *name == 'd');
    return length == 1 && *name == 'w' ? kg_expr_constant(&test_arena, 1, true) : NULL;
}

static kgen_status evaluate_with(const char *text, const int64_t *slots, int64_t *value) {
    const kg_expr *expr;
    KG_TRY(kg_expr_parse(&test_arena, text, look_up, NULL, &expr));
    return kg_expr_eval(expr, slots, value);
}

static kgen_status evaluate(const char *text, int64_t *value) {
    return evaluate_with(text, (int64_t[]){INT64_MIN, INT64_MAX, 0, 1}, value);
}

static void expect_result(const char *text, int64_t wanted) {
    int64_t value = 0;
    assert_ok(evaluate(text, &value));
    if (value != wanted)
        fail_msg("%s is %" PRId64 ", not %" PRId64, text, value, wanted);
}

#define EXPECT_AS_IN_C(expression) expect_result(#expression, expression)

#pragma GCC diagnostic ignored "-Wparentheses"
static void precedence_and_grouping_are_those_of_c(void **state) {
    (void)state;
    EXPECT_AS_IN_C(2 + 3 * 4 - 6 / 2 % 2);
    EXPECT_AS_IN_C(20 - 5 - 3);
    EXPECT_AS_IN_C(64 / 4 / 2);
    EXPECT_AS_IN_C(1 + (2 + 3) * -4);
    EXPECT_AS_IN_C(1 << 2 + 1);
    EXPECT_AS_IN_C(5 < 1 << 3);
    EXPECT_AS_IN_C(0 == 1 > 2);
    EXPECT_AS_IN_C(6 & 3 != 2);
    EXPECT_AS_IN_C(5 ^ 3 & 6);
    EXPECT_AS_IN_C(1 | 3 ^ 5);
    EXPECT_AS_IN_C(0 && 2 | 1);
    EXPECT_AS_IN_C(1 || 2 && 0);
    EXPECT_AS_IN_C(!0 + ~5 - -0x1F);
    expect_result("1 ? 2 : 0 ? 3 : 4", 2);
    expect_result("0 || 1 ? 0 ? 5 : 6 : 7", 6);
}

static void functions_words_and_spelling(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"ceil_div(7, 2)", 4},
        {"ceil_div(-7, 2)", -3},
        {"round_up(65, 64)", 128},
        {"next_pow2(0)", 1},
        {"next_pow2(64)", 64},
        {"next_pow2(65)", 128},
        {"is_pow2(0)", 0},
        {"is_pow2(1)", 1},
        {"is_pow2(a)", 0},
        {"isqrt(15)", 3},
        {"isqrt(16)", 4},
        {"isqrt(b)", 3037000499},
        {"sizeof(d)", 2},
        {"d == w", 1},
        {"(c ? d : w) != w", 0},
        {" MAX (1,\n\t2 ) ", 2},
        {"010", 10},
        {"0X7fffffffffffffff", INT64_MAX},
    };
    for (int i = 0; i < KG_COUNT(cases); i++)
        expect_result(cases[i].text, cases[i].value);
}

static void untaken_branch_is_not_evaluated(void **state) {
    (void)state;
    expect_result("c && 1 / c", 0);
    expect_result("7 || b + 1", 1);
    expect_result("c ? 1 / c : 5", 5);
    expect_result("!c ? 5 : -a", 5);
}

static void refusals_give_the_expression_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"b + 1", "overflow"},
        {"-a", "overflow"},
        {"a / -1", "overflow"},
        {"2 << 62", "overflow"},
        {"next_pow2(b)", "overflow"},
        {"round_up(b, 2)", "overflow"},
        {"9223372036854775808", "overflows 64 bits"},
        {"1 / c", "division by zero"},
        {"1 % c", "division by zero"},
        {"ceil_div(1, c)", "division by zero"},
        {"1 << -1", "outside 0 to 62"},
        {"isqrt(-1)", "negative"},
        {"", "expected a number or a name at the end"},
        {"1 +", "at the end"},
        {"(1", "expected )"},
        {"1 ? 2", "expected :"},
        {"a = 1", "expected an operator before '= 1'"},
        {"1.5", "a whole number"},
        {"4k", "a whole number"},
        {"min(1)", "expected ,"},
        {"min(1, 2, 3)", "expected )"},
        {"mi(1, 2)", "unknown function 'mi'"},
        {"rows", "unknown name 'rows'"},
        {"d + 1", "a word is used as a number"},
        {"d == 1", "a word is compared with a number"},
        {"c ? d : 1", "two numbers or two words"},
        {"sizeof(4)", "takes a dtype"},
    };
    for (int i = 0; i < KG_COUNT(cases); i++) {
        int64_t value;
        assert_fails(evaluate(cases[i][0], &value), KGEN_ERROR_INVALID, cases[i][1]);
        assert_contains(kgen_error_message(), text_of("in '%s'", cases[i][0]));
    }
}

static void nesting_is_limited(void **state) {
    (void)state;
    static const char *const openers[] = {"(", "-", "!", "1 ? ", "1 ? 1 : ", "min(1, ", "1 + "};
    for (int i = 0; i < KG_COUNT(openers); i++) {
        int64_t value;
        assert_fails(evaluate(text_of("%s1", repeated(openers[i], 100000)), &value),
                     KGEN_ERROR_INVALID, "nested deeper than 64");
    }
    expect_result(text_of("%s7%s", repeated("(", 63), repeated(")", 63)), 7);
}

/* The oracle works in 128 bits, where nothing overflows. FAILS is outside any 64-bit result. */
typedef __int128 wide;
#define FAILS ((wide)1 << 100)

static wide floor_div(wide x, wide y) {
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

static wide apply(char op, wide x, wide y) {
    if ((strchr("/%cr", op) && (y == 0 || (x == INT64_MIN && y == -1))) ||
        (strchr("LR", op) && (y < 0 || y > 62)))
        return FAILS;
    // clang-format off
    switch (op) {
    case '+': return x + y;
    case '-': return x - y;
    case '*': return x * y;
    case '/': return x / y;
    case '%': return x % y;
    case 'c': return -floor_div(-x, y);
    case 'r': return -floor_div(-x, y) * y;
    case 'L': return x * ((wide)1 << y);
    case 'R': return floor_div(x, (wide)1 << y);
    case '&': return x & y;
    case '|': return x | y;
    case '^': return x ^ y;
    case '<': return x <= y;
    case '>': return x >= y;
    case 'm': return x < y ? x : y;
    default:  return y != 0;
    }
    // clang-format on
}

static const char *random_tree(uint64_t *random, const int64_t *slots, int depth, wide *value) {
    /* The oracle's code, then the text before and between the operands. */
    static const char *const forms[][3] = {
        {"+", "", "+"},         {"-", "", "-"},         {"*", "", "*"},    {"/", "", "/"},
        {"%", "", "%"},         {"L", "", "<<"},        {"R", "", ">>"},   {"&", "", "&"},
        {"|", "", "|"},         {"^", "", "^"},         {"<", "", "<="},   {">", "", ">="},
        {"c", "ceil_div", ","}, {"r", "round_up", ","}, {"m", "min", ","}, {"A", "", "&&"},
        {"O", "", "||"}};
    if (depth == 0) {
        int slot = kg_random_below(random, 3);
        *value = slots[slot];
        return text_of("%c", 'a' + slot);
    }
    const char *const *form = forms[kg_random_below(random, KG_COUNT(forms))];
    wide x, y;
    const char *left = random_tree(random, slots, kg_random_below(random, depth), &x);
    const char *right = random_tree(random, slots, kg_random_below(random, depth), &y);
    if (x != FAILS && *form[0] == (x ? 'O' : 'A'))
        *value = x != 0;
    else
        *value = x == FAILS || y == FAILS ? FAILS : apply(*form[0], x, y);
    if (*value < INT64_MIN || *value > INT64_MAX)
        *value = FAILS;
    return text_of("%s(%s %s %s)", form[1], left, form[2], right);
}

static int64_t random_operand(uint64_t *random) {
    static const int64_t edges[] = {0, 1, -1, 62, 63, INT64_MIN, INT64_MAX};
    if (kg_random_below(random, 3) == 0)
        return edges[kg_random_below(random, KG_COUNT(edges))];
    int64_t bits = (int64_t)kg_random(random);
    return bits >> kg_random_below(random, 64);
}

static void agrees_with_a_128_bit_oracle(void **state) {
    (void)state;
    enum { ROUNDS = 20000 };
    uint64_t random = 1;
    int failures = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t slots[3], value = 0;
        for (int i = 0; i < 3; i++)
            slots[i] = random_operand(&random);
        wide wanted;
        const char *text = random_tree(&random, slots, 3, &wanted);
        wide got = evaluate_with(text, slots, &value) == KGEN_OK ? value : FAILS;
        if (got != wanted)
            fail_msg("%s with a=%" PRId64 " b=%" PRId64 " c=%" PRId64, text, slots[0], slots[1],
                     slots[2]);
        failures += wanted == FAILS;
    }
    assert_in_range(failures, ROUNDS / 10, ROUNDS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(precedence_and_grouping_are_those_of_c),
        cmocka_unit_test(functions_words_and_spelling),
        cmocka_unit_test(untaken_branch_is_not_evaluated),
        cmocka_unit_test(refusals_give_the_expression_and_cause),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(agrees_with_a_128_bit_oracle),
    };
    return run_test_group(tests);
}
