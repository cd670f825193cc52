#include <stdio.h>

int main(void)
{
    puts("cdclake " CDCLAKE_VERSION);
    return 0;
}
