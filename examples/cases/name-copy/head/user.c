#include <stdlib.h>
#include <string.h>

struct user {
    char *name;
};

int user_init(struct user *user, const char *name)
{
    user->name = malloc(strlen(name));
    if (user->name == NULL)
        return -1;
    strcpy(user->name, name);
    return 0;
}

void user_clear(struct user *user)
{
    free(user->name);
    user->name = NULL;
}
