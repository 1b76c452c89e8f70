#include "gen/scalar.h"

#include <math.h>
#include <stdio.h>

#include "gen/document.h"

kg_range_text kg_scalar_range(const kg_scalar *scalar) {
    kg_bound low = scalar->low, high = scalar->high;
    bool any_low = low.is_open && isinf(low.value), any_high = high.is_open && isinf(high.value);
    const char *from = low.is_open ? "above" : "at least", *to = high.is_open ? "below" : "at most";
    kg_range_text out = {"finite"};
    if (!low.is_open && !high.is_open)
        snprintf(out.text, sizeof out.text, "%g to %g", low.value, high.value);
    else if (!any_low && !any_high)
        snprintf(out.text, sizeof out.text, "%s %g and %s %g", from, low.value, to, high.value);
    else if (isinf(low.value) && isinf(high.value) && any_low != any_high)
        snprintf(out.text, sizeof out.text, "finite or %g", any_low ? high.value : low.value);
    else if (any_low != any_high)
        snprintf(out.text, sizeof out.text, "finite and %s %g", any_low ? to : from,
                 any_low ? high.value : low.value);
    return out;
}

static bool lies_between(const kg_scalar *scalar, double low, double value, double high) {
    return (scalar->low.is_open ? value > low : value >= low) &&
           (scalar->high.is_open ? value < high : value <= high);
}

bool kg_scalar_allows(const kg_scalar *scalar, double value) {
    double low = scalar->low.value, high = scalar->high.value;
    return lies_between(scalar, (float)low, (float)value, (float)high) &&
           (!scalar->is_double || lies_between(scalar, low, value, high));
}

/* Out of line, so that a launch with good values does not pay for its buffers. */
__attribute__((cold, noinline)) static kgen_status refuse(const kg_scalar *scalar, double value) {
    char rounded[48] = "";
    if (isnan(value) && isnan(scalar->fallback) && !scalar->base)
        return kg_invalid("the scalar '%s' needs a value; it must be %s", scalar->name,
                          kg_scalar_range(scalar).text);
    if (lies_between(scalar, scalar->low.value, value, scalar->high.value))
        snprintf(rounded, sizeof rounded, ", since it rounds to %g as an f32", (float)value);
    return kg_invalid("%s=%.15g is not allowed%s; %s must be %s", scalar->name, value, rounded,
                      scalar->name, kg_scalar_range(scalar).text);
}

kgen_status kg_scalar_check(const kg_scalar *scalar, double value) {
    return kg_scalar_allows(scalar, value) ? KGEN_OK : refuse(scalar, value);
}

kgen_status kg_scalar_default(const kg_scalar *scalar, const int64_t *slots, double *value) {
    int64_t base;
    KG_TRY(kg_expr_eval_or(scalar->base, slots, 0, &base));
    *value = scalar->base ? pow((double)base, scalar->power) : scalar->fallback;
    return KGEN_OK;
}

kgen_status kg_scalar_check_unused(const kg_scalar *scalar, double value, double fallback) {
    if ((float)value == (float)fallback)
        return KGEN_OK;
    return kg_invalid("%s=%.15g is not allowed; %s must be %g unless %s", scalar->name, value,
                      scalar->name, fallback, scalar->when->text);
}

kgen_status kg_scalar_parse(const kg_scalar *scalar, const char *text, double *value) {
    if (!kg_parse_real_or_infinity(text, value))
        return kg_invalid("%s=%s is not a number", scalar->name, text);
    return kg_scalar_check(scalar, *value);
}
