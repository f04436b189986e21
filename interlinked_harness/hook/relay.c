/* relay-native PYTHON FOLDER --runner NAME --event NAME [--scope user] [--folder-variable NAME] < payload
 *
 * What relay.py does when all goes well, without starting a Python: the payload to the project's daemon, and its reply
 * back. On any trouble it becomes that Python relay, which is in FOLDER, and hands it the payload. */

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

/* Returns where the session started, not where the agent has moved to since. The launcher names the variable. */
static const char *start_of(char **options) {
    const char *start = getenv(option(options, "--folder-variable", ""));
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
    const char *state = getenv("INTERLINKED_STATE_DIR");
    char root[PATH_MAX], spare[2 * PATH_MAX];
    if (!getcwd(root, sizeof root)) return -1;
    bool has_spare = state && *state && snprintf(spare, sizeof spare, "%s/sockets%s", state, root) < (int)sizeof spare;
    int daemon = has_spare ? open_socket_in(spare) : -1;
    return daemon >= 0 || chdir(root) ? daemon : open_socket_in(".interlinked");
}

static bool send_request(int daemon, const char *folder, char **options, struct buffer payload) {
    char text[PATH_MAX];
    struct stat build;
    if (snprintf(text, sizeof text, "%s/../__init__.py", folder) >= (int)sizeof text || stat(text, &build)) return false;
    unsigned long long written_ns = build.st_mtim.tv_sec * 1000000000ULL + build.st_mtim.tv_nsec;
    const char *scope = strcmp(option(options, "--scope", ""), "user") ? "" : "/user";
    const char *state = getenv("INTERLINKED_STATE_DIR");
    char home[20] = "";
    struct stat status;
    if (state && !stat(state, &status)) snprintf(home, sizeof home, "@%llx", (unsigned long long)status.st_ino);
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
    if (out_size > left || error_size != left - out_size) return;
    write_all(STDOUT_FILENO, next, out_size);
    write_all(STDERR_FILENO, next + out_size, error_size);
    _exit((int)(code & 0xff));
}

/* A child feeds it what we have read, and then what we have not. Returns only if that cannot be arranged. */
static void become_python(int count, char **arguments, struct buffer payload, bool was_tried) {
    char *command[MOST_ARGUMENTS + 6] = {
        arguments[1], "-IS", "-c",
        "import sys; sys.path.append(sys.argv.pop(1)); import relay; sys.path.pop(); relay.main()"};
    memcpy(command + 4, arguments + 2, (size_t)(count - 2) * sizeof *command);
    if (was_tried) command[count + 2] = "--daemon", command[count + 3] = "silent";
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
    if (count < 3 || count > MOST_ARGUMENTS) return REFUSAL;
    signal(SIGPIPE, SIG_IGN);
    struct buffer payload = {payload_bytes, 0};
    char **options = arguments + 3;
    bool is_whole = read_all(STDIN_FILENO, &payload) && payload.size < READ_LIMIT;
    int own_folder = open(".", O_RDONLY | O_CLOEXEC), daemon = -1;
    if (is_whole && own_folder >= 0 && !chdir(start_of(options)) && enter_root())
        daemon = open_socket();
    if (daemon >= 0) {
        if (send_request(daemon, arguments[2], options, payload)) print_reply_and_exit(daemon);
        close(daemon); /* which tells a frozen daemon not to judge this call when it wakes */
    }
    if (own_folder < 0 || !fchdir(own_folder)) become_python(count, arguments, payload, daemon >= 0);
    perror("interlinked: the hook cannot start Python");
    return REFUSAL;
}
