#include <stdio.h>

struct pair { double weight; long long count; };

extern int ours_calls;
int theirs_calls;
long long ours(int divisor, long long total, double scale);

struct pair theirs(float scale, struct pair pair, int (*twice)(int)) {
    theirs_calls++;
    return (struct pair){ pair.weight * scale, pair.count + twice(21) };
}

int main(void) {
    long long result = ours(2, 10000000000LL, 3.0);
    printf("%lld %d\n", result, ours_calls);
    return 0;
}
