/* Shows a directory through FUSE, as a network file system would: nothing is cached, each call
 * takes a while, and calls hang for as long as a control file says so.
 *
 *     slowfs BACKING CONTROL MICROSECONDS MOUNTPOINT
 *
 * CONTROL holds a call ("read", or "any") and the start of the paths that hang. With "faults"
 * instead, calls on those paths now and then fail as they can on NFS.
 */
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RESULT(call) ((call) < 0 ? -errno : 0)

static const char *control;
static int backing, delay;
static char has_dropped[65536]; /* by descriptor: a write was accepted, and then lost */

static int hangs(const char *call, const char *path) {
  char wanted[16], start[4096];
  FILE *file = fopen(control, "r");
  int found = file && fscanf(file, "%15s %4095[^\n]", wanted, start) == 2;
  if (file) fclose(file);
  return found && (!strcmp(wanted, "any") || !strcmp(wanted, call)) &&
         !strncmp(path, start, strlen(start));
}

static int fails(const char *path) {
  return hangs("faults", path) && rand() % 12 == 0;
}

/* Waits as the call must, and returns its path below the backing directory. */
static const char *after_wait(const char *call, const char *path) {
  usleep(delay);
  while (hangs(call, path)) usleep(20000);
  return path[1] ? path + 1 : ".";
}

static int get_attributes(const char *path, struct stat *found, struct fuse_file_info *file) {
  return RESULT(fstatat(backing, after_wait("stat", path), found, AT_SYMLINK_NOFOLLOW));
}

static int list(const char *path, void *entries, fuse_fill_dir_t add, off_t offset,
                struct fuse_file_info *file, enum fuse_readdir_flags flags) {
  DIR *folder = fdopendir(openat(backing, after_wait("list", path), O_RDONLY));
  if (!folder) return -ENOENT;
  for (struct dirent *entry; (entry = readdir(folder));) {
    struct stat kind = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
    add(entries, entry->d_name, &kind, 0, 0);
  }
  return closedir(folder);
}

static int create(const char *path, mode_t mode, struct fuse_file_info *file) {
  int descriptor = openat(backing, after_wait("open", path), file->flags, mode);
  file->fh = descriptor;
  return RESULT(descriptor);
}

static int open_file(const char *path, struct fuse_file_info *file) {
  return fails(path) ? -ESTALE : create(path, 0, file);
}

static int read_file(const char *path, char *data, size_t size, off_t at, struct fuse_file_info *file) {
  after_wait("read", path);
  int count = pread(file->fh, data, size, at);
  return count < 0 ? -errno : count;
}

static int write_file(const char *path, const char *data, size_t size, off_t at,
                      struct fuse_file_info *file) {
  after_wait("write", path);
  if (fails(path)) return -ENOSPC;
  if (fails(path)) size = (size + 1) / 2;
  if (fails(path)) {
    has_dropped[file->fh] = 1;
    if (rand() % 2 && lseek(file->fh, 0, SEEK_END) < at + size) ftruncate(file->fh, at + size);
    return size;
  }
  int count = pwrite(file->fh, data, size, at);
  return count < 0 ? -errno : count;
}

/* A loss is reported once, by `fsync` or else by `close`. */
static int flush(const char *path, struct fuse_file_info *file) {
  int result = has_dropped[file->fh] ? -EIO : 0;
  has_dropped[file->fh] = 0;
  return result;
}

static int sync_file(const char *path, int only_data, struct fuse_file_info *file) {
  return rand() % 2 ? flush(path, file) : 0;
}

static int release(const char *path, struct fuse_file_info *file) { return close(file->fh); }

static int make_folder(const char *path, mode_t mode) {
  return RESULT(mkdirat(backing, after_wait("write", path), mode));
}

static int remove_file(const char *path) {
  return RESULT(unlinkat(backing, after_wait("write", path), 0));
}

static int rename_file(const char *from, const char *to, unsigned int flags) {
  return RESULT(renameat(backing, after_wait("write", from), backing, to + 1));
}

static void *begin(struct fuse_conn_info *connection, struct fuse_config *config) {
  config->use_ino = 1;
  config->attr_timeout = 0;
  connection->want &= ~FUSE_CAP_READDIRPLUS;
  return NULL;
}

int main(int count, char **words) {
  static const struct fuse_operations calls = {
      .init = begin, .getattr = get_attributes, .readdir = list, .open = open_file,
      .create = create, .read = read_file, .write = write_file, .release = release,
      .flush = flush, .fsync = sync_file, .mkdir = make_folder, .unlink = remove_file, .rename = rename_file};
  char *options[] = {words[0], "-f", "-o", "max_threads=64", words[4]};
  backing = open(words[1], O_RDONLY), control = words[2], delay = atoi(words[3]);
  return fuse_main(5, options, &calls, NULL);
}
