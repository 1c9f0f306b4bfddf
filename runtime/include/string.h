#pragma once
typedef unsigned size_t;
#define NULL ((void *)0)

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
void *memchr(const void *, int, size_t);
int memcmp(const void *, const void *, size_t);

size_t strlen(const char *), strnlen(const char *, size_t);
char *strcpy(char *to, const char *from), *strncpy(char *to, const char *from, size_t);
char *strcat(char *to, const char *from), *strncat(char *to, const char *from, size_t);
char *strdup(const char *), *strndup(const char *, size_t);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t);
int strcoll(const char *, const char *);
int strcasecmp(const char *, const char *), strncasecmp(const char *, const char *, size_t);
char *strchr(const char *, int), *strrchr(const char *, int), *strstr(const char *, const char *);
size_t strspn(const char *, const char *), strcspn(const char *, const char *);
char *strpbrk(const char *, const char *), *strtok(char *, const char *), *strtok_r(char *, const char *, char **);
char *strerror(int);
