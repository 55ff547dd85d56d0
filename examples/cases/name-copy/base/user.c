#include <stdlib.h>
#include <string.h>

struct user {
    const char *name;
};

int user_init(struct user *user, const char *name)
{
    user->name = name;
    return 0;
}

void user_clear(struct user *user)
{
    user->name = NULL;
}
