/* hook --runner NAME --event NAME [--scope user] < payload
 *
 * The program that agents run for every hook event. It sends the payload to the project's daemon and prints the reply,
 * as relay.py does, but starts neither a shell nor a Python. On any trouble it becomes the sh launcher, and hands that
 * the payload. `interlinked enable` writes the two files that it needs beside it: hook.settings and hook.sh. */

#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { SILENCE_S = 2, READ_LIMIT = (32 << 20) + 1, MOST_ARGUMENTS = 16, REFUSAL = 2 };

struct buffer {
    char *bytes;
    size_t size;
};

/* The first fields of hook.settings. Pairs of an agent's name and its folder variable follow, the default agent's last.
 * Each field ends in a NUL. */
enum { STATE, PYTHON, RELAY, PACKAGE_INIT, AGENTS, MOST_FIELDS = 128 };
static const char *settings[MOST_FIELDS + 1];

/* Untouched pages cost nothing, so nothing has to be allocated. */
static char payload_bytes[READ_LIMIT], reply_bytes[READ_LIMIT + 1];

/* Until the end, or until the buffer is full. */
static bool read_all(int from, struct buffer *into) {
    while (into->size < READ_LIMIT) {
        ssize_t count = read(from, into->bytes + into->size, READ_LIMIT - into->size);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) into->size += (size_t)count;
    }
    return true;
}

static bool write_all(int to, const char *bytes, size_t size) {
    while (size) {
        ssize_t count = write(to, bytes, size);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) bytes += count, size -= (size_t)count;
    }
    return true;
}

static const char *option(char **arguments, const char *name, const char *otherwise) {
    for (; arguments[0] && arguments[1]; arguments += 2)
        if (!strcmp(arguments[0], name)) otherwise = arguments[1];
    return otherwise;
}

static bool read_settings(const char *program) {
    static char text[5 * PATH_MAX];
    if (snprintf(text, PATH_MAX, "%s.settings", program) >= PATH_MAX) return false;
    int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (size <= 0 || text[size - 1]) return false;
    int count = 0;
    for (char *next = text; next < text + size && count < MOST_FIELDS; next += strlen(next) + 1) settings[count++] = next;
    return count > AGENTS && (count - AGENTS) % 2 == 0;
}

/* A daemon can outlive its install, and the launcher must then say that the install is broken. */
static bool is_installed(void) {
    struct stat relay;
    return !access(settings[PYTHON], X_OK) && !stat(settings[RELAY], &relay) && relay.st_size > 0;
}

/* Returns where the session started, not where the agent has moved to since. */
static const char *start_of(char **options) {
    const char *runner = option(options, "--runner", ""), **agent = settings + AGENTS;
    while (agent[2] && strcmp(agent[0], runner)) agent += 2;
    const char *start = getenv(agent[1]);
    return start && *start ? start : ".";
}

/* Moves to the nearest folder with `.git` or `.interlinked`; for a linked worktree, to its main checkout.
 * With neither above it, the folder that it starts in is the project. */
static bool enter_root(void) {
    static const char prefix[] = "gitdir: ";
    struct stat here, above;
    int start = open(".", O_RDONLY | O_CLOEXEC);
    while (access(".git", F_OK) && access(".interlinked", F_OK))
        if (stat(".", &here) || chdir("..") || stat(".", &above) ||
            (here.st_ino == above.st_ino && here.st_dev == above.st_dev))
            return !fchdir(start);
    char link[PATH_MAX + 1] = "";
    int file = open(".git", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || read(file, link, PATH_MAX) < (ssize_t)sizeof prefix) return true;
    char *end = strstr(link + sizeof prefix - 1, "/.git/worktrees/");
    if (end) *end = '\0';
    return !end || !chdir(link + sizeof prefix - 1);
}

static int open_socket_in(const char *folder) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "harness.sock"};
    struct timeval silence = {.tv_sec = SILENCE_S};
    struct stat status;
    if (chdir(folder) || lstat(address.sun_path, &status)) return -1;
    if (!S_ISSOCK(status.st_mode) || status.st_uid != geteuid()) return -1;
    int daemon = socket(AF_UNIX, SOCK_STREAM, 0);
    if (daemon < 0) return -1;
    if (!setsockopt(daemon, SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof silence) &&
        !setsockopt(daemon, SOL_SOCKET, SO_SNDTIMEO, &silence, sizeof silence) &&
        !connect(daemon, (struct sockaddr *)&address, sizeof address))
        return daemon;
    close(daemon);
    return -1;
}

/* A project's socket is in the state folder, or else in the project, which is the current folder. */
static int open_socket(void) {
    char root[PATH_MAX], spare[2 * PATH_MAX];
    if (!getcwd(root, sizeof root)) return -1;
    bool has_spare = snprintf(spare, sizeof spare, "%s/sockets%s", settings[STATE], root) < (int)sizeof spare;
    int daemon = has_spare ? open_socket_in(spare) : -1;
    return daemon >= 0 || chdir(root) ? daemon : open_socket_in(".interlinked");
}

static bool send_request(int daemon, char **options, struct buffer payload) {
    char text[PATH_MAX];
    struct stat build;
    if (stat(settings[PACKAGE_INIT], &build)) return false;
    unsigned long long written_ns = build.st_mtim.tv_sec * 1000000000ULL + build.st_mtim.tv_nsec;
    const char *scope = strcmp(option(options, "--scope", ""), "user") ? "" : "/user";
    char home[20] = "";
    struct stat status;
    if (!stat(settings[STATE], &status)) snprintf(home, sizeof home, "@%llx", (unsigned long long)status.st_ino);
    int size = snprintf(text, sizeof text, "interlinked/1 %llx-%llx%s %s%s %s %zu\n", (unsigned long long)build.st_ino,
                        written_ns, home, option(options, "--runner", "claude-code"), scope,
                        option(options, "--event", ""), payload.size);
    if (size >= (int)sizeof text) return false;
    if (payload.size > sizeof text - (size_t)size)
        return write_all(daemon, text, (size_t)size) && write_all(daemon, payload.bytes, payload.size);
    memcpy(text + size, payload.bytes, payload.size); /* so that the daemon wakes only once */
    return write_all(daemon, text, (size_t)size + payload.size);
}

/* Returns unless all of the reply has come. */
static void print_reply_and_exit(int daemon) {
    struct buffer reply = {reply_bytes, 0};
    if (!read_all(daemon, &reply)) return;
    char *next = reply.bytes + strspn(reply.bytes, ".");
    unsigned long code, out_size, error_size, *numbers[] = {&code, &out_size, &error_size};
    for (int at = 0; at < 3; at++) {
        if (*next < '0' || *next > '9') return;
        *numbers[at] = strtoul(next, &next, 10);
        if (*next++ != "  \n"[at]) return;
    }
    size_t left = reply.size - (size_t)(next - reply.bytes);
    if (code > 255 || out_size > left || error_size != left - out_size) return;
    write_all(STDOUT_FILENO, next, out_size);
    write_all(STDERR_FILENO, next + out_size, error_size);
    _exit((int)code);
}

/* A child feeds it what we have read, and then what we have not. Returns only if that cannot be arranged. */
static void become_launcher(int count, char **arguments, struct buffer payload, bool was_tried) {
    char script[PATH_MAX], *command[MOST_ARGUMENTS + 3] = {script};
    if (snprintf(script, sizeof script, "%s.sh", arguments[0]) >= (int)sizeof script) return;
    memcpy(command + 1, arguments + 1, (size_t)(count - 1) * sizeof *command);
    if (was_tried) command[count] = "--daemon", command[count + 1] = "silent";
    int ends[2];
    pid_t child = pipe(ends) ? -1 : fork();
    if (child < 0) return;
    if (!child) {
        close(ends[0]);
        while (payload.size && write_all(ends[1], payload.bytes, payload.size)) {
            payload.size = 0;
            read_all(STDIN_FILENO, &payload);
        }
        _exit(0);
    }
    close(ends[1]);
    if (dup2(ends[0], STDIN_FILENO) >= 0) execv(command[0], command);
}

int main(int count, char **arguments) {
    if (count < 2 || count > MOST_ARGUMENTS) return REFUSAL;
    signal(SIGPIPE, SIG_IGN);
    struct buffer payload = {payload_bytes, 0};
    char **options = arguments + 1;
    bool is_whole = read_all(STDIN_FILENO, &payload) && payload.size < READ_LIMIT;
    int own_folder = open(".", O_RDONLY | O_CLOEXEC), daemon = -1;
    bool is_ready = is_whole && own_folder >= 0 && read_settings(arguments[0]) && is_installed();
    if (is_ready && !chdir(start_of(options)) && enter_root()) daemon = open_socket();
    if (daemon >= 0) {
        if (send_request(daemon, options, payload)) print_reply_and_exit(daemon);
        close(daemon); /* which tells a frozen daemon not to judge this call when it wakes */
    }
    if (own_folder < 0 || !fchdir(own_folder)) become_launcher(count, arguments, payload, daemon >= 0);
    perror("interlinked: the hook's launcher cannot be started, and `interlinked enable` puts it back");
    return REFUSAL;
}
