/* Reads version 1 of Crownhead's table format. The words are those of its docs/table-format.md.
 *
 * In order: the system, the data, numbering, table files, decoding a block, the cache, probing, opening.
 */

#ifndef _WIN32
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif
#endif

#include "crownhead.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

/* ---- The system ---- */

enum { NAME_BYTES = 24 }; /* room for a separator, the longest name of a table, and a zero */

typedef void name_visitor(crownhead_db *db, const char *name);

#ifdef _WIN32

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

typedef wchar_t path_char;
typedef HANDLE file_type;
typedef SRWLOCK mutex_type;
#define NO_FILE INVALID_HANDLE_VALUE
#define SEPARATOR L'\\'

static void init_mutex(mutex_type *mutex) { InitializeSRWLock(mutex); }
static void destroy_mutex(mutex_type *mutex) { (void)mutex; }
static void lock_mutex(mutex_type *mutex) { AcquireSRWLockExclusive(mutex); }
static void unlock_mutex(mutex_type *mutex) { ReleaseSRWLockExclusive(mutex); }
static void prefer_huge_pages(void *memory, size_t size) { (void)memory, (void)size; }
static void close_file(file_type file) { CloseHandle(file); }

static path_char *absolute_path(const char *directory) {
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, directory, -1, NULL, 0);
    path_char *wide = length > 1 ? (path_char *)calloc((size_t)length, sizeof *wide) : NULL, *path = NULL;
    if (wide && MultiByteToWideChar(CP_UTF8, 0, directory, -1, wide, length)) path = _wfullpath(NULL, wide, 0);
    free(wide);
    return path;
}

/* Sharing lets a build delete a table that an engine has open. */
static file_type open_file(const path_char *path) {
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    return CreateFileW(path, GENERIC_READ, sharing, NULL, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, NULL);
}

static uint64_t file_size(file_type file) {
    LARGE_INTEGER size;
    return GetFileSizeEx(file, &size) ? (uint64_t)size.QuadPart : 0;
}

static int read_at(file_type file, unsigned char *target, size_t size, uint64_t offset) {
    OVERLAPPED place;
    DWORD count;
    memset(&place, 0, sizeof place);
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    return ReadFile(file, target, (DWORD)size, &count, &place) && count == size;
}

static path_char *joined(const path_char *directory, const char *name);

static int list_directory(const path_char *directory, name_visitor *visit, crownhead_db *db) {
    WIN32_FIND_DATAW entry;
    char name[NAME_BYTES];
    path_char *pattern = joined(directory, "*");
    HANDLE search = pattern ? FindFirstFileW(pattern, &entry) : INVALID_HANDLE_VALUE;
    int is_empty = pattern && GetLastError() == ERROR_FILE_NOT_FOUND; /* the root of a drive has no "." */
    free(pattern);
    if (search == INVALID_HANDLE_VALUE) return is_empty;
    do {
        if (WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, NAME_BYTES, NULL, NULL)) visit(db, name);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    return 1;
}

#else

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef char path_char;
typedef int file_type;
typedef pthread_mutex_t mutex_type;
#define NO_FILE (-1)
#define SEPARATOR '/'

static void init_mutex(mutex_type *mutex) { pthread_mutex_init(mutex, NULL); }
static void destroy_mutex(mutex_type *mutex) { pthread_mutex_destroy(mutex); }
static void lock_mutex(mutex_type *mutex) { pthread_mutex_lock(mutex); }
static void unlock_mutex(mutex_type *mutex) { pthread_mutex_unlock(mutex); }
static void close_file(file_type file) { close(file); }
static path_char *absolute_path(const char *directory) { return realpath(directory, NULL); }

/* A pipe under a table's name must not make this wait. */
static file_type open_file(const path_char *path) {
    file_type file;
    do file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    while (file == NO_FILE && errno == EINTR);
    return file;
}

static void prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t page = (size_t)2 << 20, skipped = (page - (uintptr_t)memory % page) % page;
    if (size >= skipped + page) madvise((char *)memory + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

static uint64_t file_size(file_type file) {
    struct stat status;
    return fstat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Not by mapping: a mapped file that is cut short would kill the process. */
static int read_at(file_type file, unsigned char *target, size_t size, uint64_t offset) {
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(file, target + done, size - done, (off_t)(offset + done));
        if (count > 0) done += (size_t)count;
        else if (count == 0 || errno != EINTR) return 0;
    }
    return 1;
}

static int list_directory(const path_char *directory, name_visitor *visit, crownhead_db *db) {
    DIR *listing = opendir(directory);
    if (!listing) return 0;
    for (struct dirent *entry; (entry = readdir(listing)) != NULL;) visit(db, entry->d_name);
    closedir(listing);
    return 1;
}

#endif

#ifdef __GNUC__

#define THREAD_LOCAL __thread
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
static ALWAYS_INLINE uint64_t load_acquire(const uint64_t *word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }
static ALWAYS_INLINE void store_release(uint64_t *word, uint64_t bits) {
    __atomic_store_n(word, bits, __ATOMIC_RELEASE);
}
static ALWAYS_INLINE int lowest_bit(uint64_t mask) { return __builtin_ctzll(mask); }

#elif defined _MSC_VER && defined _WIN64

#include <intrin.h>
#define THREAD_LOCAL __declspec(thread)
#define ALWAYS_INLINE __forceinline
#define NEVER_INLINE __declspec(noinline)
static ALWAYS_INLINE uint64_t load_acquire(const uint64_t *word) {
    return (uint64_t)ReadAcquire64((const volatile LONG64 *)word);
}
static ALWAYS_INLINE void store_release(uint64_t *word, uint64_t bits) {
    WriteRelease64((volatile LONG64 *)word, (LONG64)bits);
}
static ALWAYS_INLINE int lowest_bit(uint64_t mask) {
    unsigned long bit;
    _BitScanForward64(&bit, mask);
    return (int)bit;
}

#else
#error "C99 has no atomics: Crownhead needs those of GCC, Clang, or Visual C++ for 64 bits"
#endif

/* The name is in ASCII. The caller frees the result. */
static path_char *joined(const path_char *directory, const char *name) {
    size_t length = 0;
    while (directory[length]) length++;
    path_char *path = (path_char *)calloc(length + NAME_BYTES, sizeof *path);
    if (!path) return NULL;
    memcpy(path, directory, length * sizeof *path);
    path[length++] = SEPARATOR;
    while (*name) path[length++] = (path_char)*name++;
    return path;
}

/* ---- The data ---- */

enum { WHITE, BLACK };
enum { MOST_PER_SIDE = 12, TOO_MANY = 13, MATERIALS = 14 * 14, MEN_SQUARES = 28, ADVANCES = 61 };
enum { LISTED_MEN = 4, LISTED_ARRANGEMENTS = 1 + 28 + 378 + 3276 + 20475 };
enum { HEADER_BYTES = 128, CHECKSUM_BYTES = 4, MOST_PAYLOAD_BYTES = 0xFFFF };
enum { PAGE_BLOCKS = 128, PAGE_CODES = 8, PAGE_LENGTHS = 136, PAGE_BYTES = 396 };
enum { ALL_VALUES = 7, ZSTD = 0, FLIPS = 8, PACKED_FLIPS = 16, GUIDED_FLIPS = 24 }; /* a code is values + codec */
enum { FIRST_UNKNOWN_CODE = 32, GUIDE_BYTES = 3, GUIDE_REACH = 1 << 23, KINDS = 3 };
enum { ZEROS, ONES, LINE_WORDS = 4, MOST_LINES = 256, COUNT_ORDER = 4, ORDER_BITS = 4, MOST_WIDTH = 16 };
enum { STRIP = 256, LONE_STRIP = 32, STRIP_WORDS = STRIP / 64, PLANE_WORDS = STRIP * STRIP_WORDS };
enum { UNIT_WORDS = 128, LEAST_CACHE_BYTES = 1 << 17, MOST_UNITS = 1 << 29, UNCACHED = 4 };

/* In one directory, so that a block's tag has 32 bits. All tables of 12 pieces have far fewer. */
static const uint64_t MOST_BLOCKS = (uint64_t)1 << 40;

/* By a block's values: how many planes it has, and a cell's value by its bit in the first plus twice that in the last. */
static const unsigned char PLANE_COUNT[8] = {0, 0, 0, 1, 0, 1, 1, 2};
static const signed char VALUES[8][4] = {{0, 0, 0, 0},     {1, 1, 1, 1},   {0, 0, 0, 0},   {1, 0, 0, 0},
                                         {-1, -1, -1, -1}, {1, 0, 0, -1}, {0, 0, 0, -1}, {1, -1, 0, -1}};

/* Directions 0 and 1 lead up the board, as Black's men go, and 3 - d is the opposite of d. Steps are by row % 2. */
static const int STEP[2][4] = {{4, 5, -4, -3}, {3, 4, -5, -4}}, JUMP[4] = {7, 9, -9, -7};
static const uint32_t KING_ROW[2] = {0x0000000F, 0xF0000000}, OFF_THE_EDGE = 0x07E7E7E0;

typedef struct {
    int men, kings;
} material;

typedef struct {
    uint32_t men, kings; /* in the side's own frame; both 0 unless it is real */
} placement;

typedef struct {
    uint32_t own, other, kings; /* on the board, not in a frame */
    int mover;
} position;

typedef struct {
    uint64_t first_block; /* blocks are numbered across all tables */
    uint64_t row_strips;
    uint32_t width;
    material mover, other;
    const char *fault; /* of its header, or NULL */
    int has_header;    /* if it could not be read on opening, each reader checks it */
    char name[NAME_BYTES];
    unsigned char header[HEADER_BYTES];
} table_file;

/* What one thread needs to decode a block. It keeps one file open. */
typedef struct block_reader {
    struct block_reader *next_idle;
    ZSTD_DCtx *decompressor;
    const table_file *table;
    file_type file;
    uint64_t file_bytes;
    unsigned char page[PAGE_BYTES];
    unsigned char payload[MOST_PAYLOAD_BYTES + 16], packed[2 * 8 * PLANE_WORDS + 16]; /* a word beyond may be read */
    uint32_t numbers[64 * PLANE_WORDS];
    uint64_t stored[PLANE_WORDS];
    uint64_t planes[2 * PLANE_WORDS]; /* a word of each in turn */
    uint32_t references[2][MOST_LINES]; /* by plane, of the last block that had no guide */
    uint64_t guide[2 * PLANE_WORDS];
    unsigned char guided_payload[MOST_PAYLOAD_BYTES + 16], flips[KINDS][8 * PLANE_WORDS + 16];
} block_reader;

/* Decoded blocks lie in a ring of units, where each new one overwrites the oldest. An entry, found by the low bits of
 * a block's number, is `the other bits << 32 | first unit << 3 | code`. A block with one value needs no unit.
 *
 * Writers hold the mutex; readers take no lock. A writer drops the entries of the units that it needs, counts an
 * eviction, and only then overwrites them. So what a reader saw is good if the count was the same before and after.
 */
typedef struct {
    uint64_t *entries, *words;
    uint64_t *owners; /* the block that begins at each unit, or 0 */
    uint64_t entry_mask;
    int entry_bits;
    size_t units, next_unit;
    uint64_t evictions;
} block_cache;

struct crownhead_db {
    /* [colour][which byte of a mask][its value][pieces so far]: what it adds to `rank << 4 | pieces`. */
    uint32_t rank_terms[2][4][256][16];
    table_file *tables[MATERIALS][MATERIALS];
    uint32_t strides[16], first_listed[16];
    uint16_t listed_slots[LISTED_ARRANGEMENTS]; /* of up to LISTED_MEN men, by their rank */
    uint32_t listed_men[LISTED_ARRANGEMENTS];   /* by their slot */
    uint32_t choose[33][MOST_PER_SIDE + 1];
    /* [men][advance, the sum of their rows][square]: the arrangements that lie wholly below the square. */
    uint32_t below[MOST_PER_SIDE + 1][ADVANCES][MEN_SQUARES + 1];
    uint32_t first_slot[MOST_PER_SIDE + 1][ADVANCES];
    uint32_t crc_terms[256];
    unsigned char deposits[256][256]; /* [mask][bits]: the low bits, spread over the mask */

    block_cache cache;
    char *name; /* of the directory, for messages */
    path_char *directory;
    uint64_t blocks;
    int rules, pieces;
    const char *fault; /* while opening */
    char apart[128];   /* what follows changes at every miss, and must not share a cache line with the above */
    mutex_type mutex;
    block_reader *idle_readers;
};

static const char OUT_OF_MEMORY[] = "there is not enough memory";
static const char MALFORMED[] = "is damaged: a block does not decompress";
static THREAD_LOCAL char last_error[1024];

/* Byte n of the result counts the bits of bytes 0 to n. */
static ALWAYS_INLINE uint64_t running_counts(uint64_t mask) {
    mask -= mask >> 1 & 0x5555555555555555;
    mask = (mask & 0x3333333333333333) + (mask >> 2 & 0x3333333333333333);
    return ((mask + (mask >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101;
}

static ALWAYS_INLINE size_t count_bits(uint64_t mask) { return (size_t)(running_counts(mask) >> 56); }

static uint64_t little_endian(const unsigned char *bytes, int count) {
    uint64_t number = 0;
    while (count--) number = number << 8 | bytes[count];
    return number;
}

/* Spelt out, which compilers turn into one load. */
static ALWAYS_INLINE uint64_t word_at(const unsigned char *bytes) {
    return (uint64_t)bytes[0] | (uint64_t)bytes[1] << 8 | (uint64_t)bytes[2] << 16 | (uint64_t)bytes[3] << 24 |
           (uint64_t)bytes[4] << 32 | (uint64_t)bytes[5] << 40 | (uint64_t)bytes[6] << 48 | (uint64_t)bytes[7] << 56;
}

/* ---- Numbering placements ---- */

static ALWAYS_INLINE size_t index_of(material side) { return (size_t)(side.men * (TOO_MANY + 1) + side.kings); }

static uint32_t strip_of(material side) { return side.men + side.kings == 1 ? LONE_STRIP : STRIP; }

static uint64_t strips_of(const crownhead_db *db, material side) {
    uint64_t numbers = (uint64_t)db->choose[MEN_SQUARES][side.men] * db->strides[side.kings];
    return (numbers + strip_of(side) - 1) / strip_of(side);
}

/* The next larger mask with as many bits. */
static uint32_t next_mask(uint32_t mask) {
    uint32_t carried = mask + (mask & (0 - mask));
    return mask ? carried | (mask ^ carried) >> 2 >> lowest_bit(mask) : 0;
}

static void tabulate_counts(crownhead_db *db) {
    for (int squares = 0; squares <= 32; squares++) {
        db->choose[squares][0] = 1;
        for (int count = 1; squares && count <= MOST_PER_SIDE; count++)
            db->choose[squares][count] = db->choose[squares - 1][count - 1] + db->choose[squares - 1][count];
    }
    for (int square = 0; square <= MEN_SQUARES; square++) db->below[0][0][square] = 1;
    for (int count = 0; count <= MOST_PER_SIDE; count++) {
        uint32_t ranks = db->choose[32][count], slot = 0;
        db->strides[count] = count < 2 ? ranks : (ranks + STRIP - 1) / STRIP * STRIP;
        for (int advance = 0; advance < ADVANCES; advance++) {
            uint32_t *below = db->below[count][advance];
            for (int square = 0; count && square < MEN_SQUARES; square++) {
                int rest = advance - square / 4;
                below[square + 1] = below[square] + (rest < 0 ? 0 : db->below[count - 1][rest][square]);
            }
            db->first_slot[count][advance] = slot;
            slot += below[MEN_SQUARES];
        }
    }
}

/* White's terms read the board from its far end, so no mask need be turned. The count stops at TOO_MANY. */
static void tabulate_rank_terms(crownhead_db *db, int colour) {
    for (int byte = 0; byte < 4; byte++)
        for (int value = 0; value < 256; value++)
            for (int before = 0; before <= TOO_MANY; before++) {
                uint32_t rank = 0;
                int count = before;
                for (int bit = 0; bit < 8 && count < TOO_MANY; bit++)
                    if (value >> (colour == BLACK ? bit : 7 - bit) & 1 && ++count < TOO_MANY)
                        rank += db->choose[8 * byte + bit][count];
                db->rank_terms[colour][byte][value][before] = rank << 4 | (uint32_t)(count - before);
            }
}

static uint32_t slot_of(const crownhead_db *db, uint32_t men, int colour) {
    uint32_t slot = 0;
    int count = 0, advance = 0;
    for (int square = 0; men && square < MEN_SQUARES; square++)
        if (men >> (colour == BLACK ? square : 31 - square) & 1) {
            advance += square / 4;
            slot += db->below[++count][advance][square];
        }
    return slot + db->first_slot[count][advance];
}

static void list_arrangements(crownhead_db *db) {
    uint32_t first = 0;
    for (int count = 0; count <= LISTED_MEN; first += db->choose[MEN_SQUARES][count++]) {
        uint32_t men = (1u << count) - 1;
        db->first_listed[count] = first;
        for (uint32_t rank = 0; rank < db->choose[MEN_SQUARES][count]; rank++, men = next_mask(men)) {
            uint32_t slot = slot_of(db, men, BLACK);
            db->listed_slots[first + rank] = (uint16_t)slot;
            db->listed_men[first + slot] = men;
        }
    }
}

/* `rank << 4 | pieces`, with no branch: a probe that is mispredicted cannot overlap with the next. */
static ALWAYS_INLINE uint32_t rank_and_count(const crownhead_db *db, uint32_t mask, int colour) {
    const uint32_t(*terms)[256][16] = db->rank_terms[colour];
    uint32_t sum = terms[0][mask >> (colour == BLACK ? 0 : 24) & 255][0];
    sum += terms[1][mask >> (colour == BLACK ? 8 : 16) & 255][sum & 15];
    sum += terms[2][mask >> (colour == BLACK ? 16 : 8) & 255][sum & 15];
    return sum + terms[3][mask >> (colour == BLACK ? 24 : 0) & 255][sum & 15];
}

/* The number means nothing if the side has too many pieces. */
static ALWAYS_INLINE uint64_t number_of(const crownhead_db *db, uint32_t pieces, uint32_t kings, int colour,
                                        material *side) {
    const uint32_t of_men = rank_and_count(db, pieces & ~kings, colour);
    const uint32_t of_kings = rank_and_count(db, pieces & kings, colour);
    uint64_t slot = 0;
    side->men = (int)(of_men & 15);
    side->kings = (int)(of_kings & 15);
    if (side->men <= LISTED_MEN) slot = db->listed_slots[db->first_listed[side->men] + (of_men >> 4)];
    else if (side->men < TOO_MANY) slot = slot_of(db, pieces & ~kings, colour);
    return slot * db->strides[side->kings] + (of_kings >> 4);
}

static uint32_t kings_at(const crownhead_db *db, int count, uint32_t rank) {
    uint32_t kings = 0;
    for (int square = 31; count; count--) {
        while (db->choose[square][count] > rank) square--;
        kings |= 1u << square;
        rank -= db->choose[square][count];
    }
    return kings;
}

static uint32_t men_at(const crownhead_db *db, int count, uint32_t slot) {
    if (count <= LISTED_MEN) return db->listed_men[db->first_listed[count] + slot];
    int advance = 0;
    while (slot >= db->first_slot[count][advance] + db->below[count][advance][MEN_SQUARES]) advance++;
    uint32_t men = 0, rank = slot - db->first_slot[count][advance];
    for (int square = MEN_SQUARES - 1; count; count--) {
        while (db->below[count][advance][square] > rank) square--;
        men |= 1u << square;
        rank -= db->below[count][advance][square];
        advance -= square / 4;
    }
    return men;
}

static void list_placements(const crownhead_db *db, material side, uint64_t strip, placement *placements) {
    const uint32_t stride = db->strides[side.kings], ranks = db->choose[32][side.kings];
    const uint64_t first = strip * strip_of(side);
    uint32_t slot = (uint32_t)(first / stride), rank = (uint32_t)(first % stride), men = 0, kings = 0;
    memset(placements, 0, strip_of(side) * sizeof *placements);
    for (uint32_t at = 0; at < strip_of(side) && slot < db->choose[MEN_SQUARES][side.men]; at++) {
        if (rank < ranks) {
            if (at == 0 || rank == 0) men = men_at(db, side.men, slot), kings = kings_at(db, side.kings, rank);
            else kings = next_mask(kings);
            if (!(men & kings)) placements[at].men = men, placements[at].kings = kings;
        }
        if (++rank == stride) rank = 0, slot++;
    }
}

/* ---- Table files. A function that gives a fault gives NULL if there is none. ---- */

static int passes_checksum(const crownhead_db *db, const unsigned char *data, size_t size, uint64_t number) {
    if (size <= CHECKSUM_BYTES) return 0;
    uint32_t crc = ~(uint32_t)number;
    for (size_t at = 0; at < size - CHECKSUM_BYTES; at++) crc = crc >> 8 ^ db->crc_terms[(crc ^ data[at]) & 255];
    return (uint32_t)~crc == little_endian(data + size - CHECKSUM_BYTES, CHECKSUM_BYTES);
}

static uint64_t blocks_of(const crownhead_db *db, const table_file *table) {
    return strips_of(db, table->mover) * table->row_strips;
}

static const char *header_fault(const crownhead_db *db, const table_file *table, const unsigned char *header,
                                uint64_t size) {
    static const unsigned char zeros[24] = {0};
    const uint64_t blocks = blocks_of(db, table), pages = (blocks + PAGE_BLOCKS - 1) / PAGE_BLOCKS;
    if (memcmp(header, "CRWNTBL\n", 8)) return "is damaged: it does not begin as a table does";
    if (!passes_checksum(db, header, HEADER_BYTES, 0)) return "is damaged: its header fails its checksum";
    if (little_endian(header + 8, 2) != 1 || header[10] > CROWNHEAD_CROWN_AND_CONTINUE || header[11] != 1)
        return "needs a later Crownhead";
    if (header[12] != table->mover.men || header[13] != table->mover.kings || header[14] != table->other.men ||
        header[15] != table->other.kings)
        return "is damaged: it holds another slice";
    if (little_endian(header + 16, 2) != strip_of(table->other) || little_endian(header + 18, 2) != table->width ||
        little_endian(header + 20, 4) != PAGE_BLOCKS || word_at(header + 24) != blocks ||
        memcmp(header + 100, zeros, sizeof zeros))
        return "is damaged: its header does not fit its slice";
    if (word_at(header + 32) != size || size < HEADER_BYTES + pages * PAGE_BYTES)
        return "is damaged: it has the wrong size";
    return NULL;
}

static const char *open_table(const crownhead_db *db, const table_file *table, file_type *file,
                              unsigned char *header) {
    path_char *path = joined(db->directory, table->name);
    *file = path ? open_file(path) : NO_FILE;
    free(path);
    if (*file == NO_FILE) return "cannot be opened";
    return read_at(*file, header, HEADER_BYTES, 0) ? NULL : "is damaged: its header cannot be read";
}

static void close_table(block_reader *reader) {
    if (reader->file != NO_FILE) close_file(reader->file);
    reader->file = NO_FILE;
    reader->table = NULL;
}

static const char *read_bytes(const block_reader *reader, unsigned char *target, size_t size, uint64_t offset) {
    if (offset <= reader->file_bytes && read_at(reader->file, target, size, offset)) return NULL;
    return "is damaged: it is cut short or unreadable";
}

/* Whether they differ at most in how their blocks are compressed. */
static int have_same_values(const unsigned char *header, const unsigned char *other) {
    return !memcmp(header, other, 32) && !memcmp(header + 40, other + 40, 56) && !memcmp(header + 100, other + 100, 24);
}

static const char *read_page(const crownhead_db *db, block_reader *reader, const table_file *table, uint64_t page) {
    const char *fault;
    if (reader->table != table) {
        close_table(reader);
        if ((fault = open_table(db, table, &reader->file, reader->page)) != NULL) return fault;
        if (!table->has_header) {
            if ((fault = header_fault(db, table, reader->page, file_size(reader->file))) != NULL) return fault;
            if (reader->page[10] != db->rules) return "follows the other rules";
        } else if (!have_same_values(reader->page, table->header) ||
                   !passes_checksum(db, reader->page, HEADER_BYTES, 0))
            return "was changed while in use";
        reader->table = table;
        reader->file_bytes = word_at(reader->page + 32);
    }
    if ((fault = read_bytes(reader, reader->page, PAGE_BYTES, HEADER_BYTES + page * PAGE_BYTES)) != NULL) return fault;
    if (!passes_checksum(db, reader->page, PAGE_BYTES, page)) return "is damaged: an index page fails its checksum";
    for (int index = 0; index < PAGE_BLOCKS; index++) {
        const unsigned code = reader->page[PAGE_CODES + index];
        if (code >= FIRST_UNKNOWN_CODE || (code > ALL_VALUES && !PLANE_COUNT[code & ALL_VALUES]))
            return "uses a codec that needs a later Crownhead";
    }
    return NULL;
}

/* Which of them occur in a block on the page in hand. */
static unsigned values_of(const block_reader *reader, uint64_t block) {
    return reader->page[PAGE_CODES + block % PAGE_BLOCKS] & ALL_VALUES;
}

/* Of a block on the page in hand. The size leaves out the checksum. */
static const char *read_payload(const crownhead_db *db, block_reader *reader, uint64_t block, size_t *size) {
    const unsigned char *lengths = reader->page + PAGE_LENGTHS;
    uint64_t offset = word_at(reader->page);
    for (uint64_t index = 0; index < block % PAGE_BLOCKS; index++, lengths += 2) offset += little_endian(lengths, 2);
    const size_t length = (size_t)little_endian(lengths, 2);
    const char *fault = read_bytes(reader, reader->payload, length, offset);
    if (fault) return fault;
    if (!passes_checksum(db, reader->payload, length, block)) return "is damaged: a block fails its checksum";
    *size = length - CHECKSUM_BYTES;
    return NULL;
}

/* ---- Decoding a block ---- */

/* Sets of a strip's columns, a bit for each. Squares are in the mover's frame. */
typedef struct {
    uint64_t real[STRIP_WORDS];
    uint64_t occupied[32][STRIP_WORDS], crowned[32][STRIP_WORDS];
    uint64_t threats[32][4][STRIP_WORDS]; /* would jump an enemy there, that way, unless another stood behind it */
} column_sets;

static void describe_columns(const crownhead_db *db, material mover, uint64_t strip, column_sets *sets) {
    placement columns[STRIP];
    list_placements(db, mover, strip, columns);
    memset(sets, 0, sizeof *sets);
    for (uint32_t column = 0; column < strip_of(mover); column++) {
        const uint64_t bit = (uint64_t)1 << column % 64;
        for (uint32_t left = columns[column].men | columns[column].kings; left; left &= left - 1) {
            sets->real[column / 64] |= bit;
            sets->occupied[lowest_bit(left)][column / 64] |= bit;
        }
        for (uint32_t left = columns[column].kings; left; left &= left - 1)
            sets->crowned[lowest_bit(left)][column / 64] |= bit;
    }
    for (uint32_t left = OFF_THE_EDGE; left; left &= left - 1)
        for (int direction = 0, square = lowest_bit(left); direction < 4; direction++) {
            const int from = square + STEP[square / 4 % 2][3 - direction], to = from + JUMP[direction];
            const uint64_t *jumping = direction < 2 ? sets->occupied[from] : sets->crowned[from];
            for (int word = 0; word < STRIP_WORDS; word++)
                sets->threats[square][direction][word] = jumping[word] & ~sets->occupied[to][word];
        }
}

/* The columns that neither overlap the other side's pieces, which are in its own frame, nor can jump one. */
static void find_stored_columns(const column_sets *sets, uint32_t pieces, uint64_t *stored) {
    uint64_t ruled_out[STRIP_WORDS] = {0};
    for (uint32_t left = pieces; left; left &= left - 1) {
        const int square = 31 - lowest_bit(left);
        uint64_t open[4]; /* all ones if the other side has no piece behind this one */
        for (int direction = 0; direction < 4; direction++)
            open[direction] = (uint64_t)(pieces >> ((31 - square - STEP[square >> 2 & 1][direction]) & 31) & 1) - 1;
        const uint64_t(*threats)[STRIP_WORDS] = sets->threats[square];
        for (int word = 0; word < STRIP_WORDS; word++)
            ruled_out[word] |= sets->occupied[square][word] | (threats[0][word] & open[0]) |
                               (threats[1][word] & open[1]) | (threats[2][word] & open[2]) |
                               (threats[3][word] & open[3]);
    }
    for (int word = 0; word < STRIP_WORDS; word++) stored[word] = pieces ? sets->real[word] & ~ruled_out[word] : 0;
}

static size_t plane_words(const table_file *table) { return strip_of(table->other) * table->width / 64; }

/* Sets a bit in `stored` for each stored cell of the block, and counts them. */
static size_t find_stored_cells(const crownhead_db *db, const table_file *table, uint64_t block, uint64_t *stored) {
    column_sets sets;
    placement rows[STRIP];
    size_t cells = 0;
    describe_columns(db, table->mover, block / table->row_strips, &sets);
    list_placements(db, table->other, block % table->row_strips, rows);
    for (size_t row = 0; row < strip_of(table->other); row++) {
        uint64_t columns[STRIP_WORDS];
        find_stored_columns(&sets, rows[row].men | rows[row].kings, columns);
        if (table->width == STRIP) memcpy(stored + row * STRIP_WORDS, columns, sizeof columns);
        else stored[row / 2] = row % 2 ? stored[row / 2] | columns[0] << 32 : columns[0];
    }
    for (size_t word = 0, words = plane_words(table); word < words; word++) cells += count_bits(stored[word]);
    return cells;
}

/* The low bits, spread over the bits of the mask. AMD's pdep was slower than the table until Zen 3. */
#if defined __BMI2__ && defined __x86_64__ && !defined __znver1__ && !defined __znver2__
#include <immintrin.h>
static ALWAYS_INLINE uint64_t deposit(const crownhead_db *db, uint64_t bits, uint64_t mask) {
    return (void)db, _pdep_u64(bits, mask);
}
#else
static ALWAYS_INLINE uint64_t deposit(const crownhead_db *db, uint64_t bits, uint64_t mask) {
    const uint64_t before = running_counts(mask) << 8;
#define BYTE(shift) ((uint64_t)db->deposits[mask >> shift & 255][bits >> (before >> shift & 63) & 255] << shift)
    return BYTE(0) | BYTE(8) | BYTE(16) | BYTE(24) | BYTE(32) | BYTE(40) | BYTE(48) | BYTE(56);
#undef BYTE
}
#endif

static ALWAYS_INLINE uint64_t bits_at(const unsigned char *packed, size_t bit) {
    return word_at(packed + bit / 8) >> bit % 8 | (uint64_t)packed[bit / 8 + 8] << 56 << (8 - bit % 8);
}

/* Over the cells of the mask. The words of the plane lie `pitch` apart. */
static void spread(const crownhead_db *db, const unsigned char *packed, const uint64_t *mask, size_t words,
                   uint64_t *plane, size_t pitch) {
    for (size_t word = 0, cell = 0; word < words; cell += count_bits(mask[word++]))
        plane[word * pitch] = ~mask[word] ? deposit(db, bits_at(packed, cell), mask[word]) : bits_at(packed, cell);
}

static const char *decode_zstd(const crownhead_db *db, block_reader *reader, size_t size, size_t cells, size_t planes) {
    const size_t plane_bytes = (cells + 63) / 64 * 8, words = plane_words(reader->table);
    size = ZSTD_decompressDCtx(reader->decompressor, reader->packed, sizeof reader->planes, reader->payload, size);
    if (ZSTD_isError(size)) return MALFORMED;
    if (size != planes * plane_bytes) return "is damaged: a block has the wrong size";
    for (size_t plane = 0; plane < planes; plane++)
        spread(db, reader->packed + plane * plane_bytes, reader->stored, words, reader->planes + plane, planes);
    return NULL;
}

typedef struct {
    const unsigned char *data;
    size_t size, at; /* in bits */
} bit_string;

/* In the exponential Golomb code of that order: all their prefixes, and then all their suffixes. 0 if malformed. */
static int read_numbers(bit_string *bits, size_t count, unsigned order, uint32_t *numbers) {
    for (size_t index = 0; index < count; index++) {
        if (bits->at >= bits->size) return 0;
        const unsigned zeros = (unsigned)lowest_bit(bits_at(bits->data, bits->at) | (uint64_t)1 << 32);
        if ((numbers[index] = zeros + order) > MOST_WIDTH) return 0;
        bits->at += zeros + 1;
    }
    for (size_t index = 0; index < count; index++) {
        const uint32_t width = numbers[index], top = 1u << width;
        if (bits->at + width > bits->size) return 0;
        numbers[index] = (top | ((uint32_t)bits_at(bits->data, bits->at) & (top - 1))) - (1u << order);
        bits->at += width;
    }
    return 1;
}

static int read_count(bit_string *bits, size_t most, uint32_t *count) {
    return read_numbers(bits, 1, COUNT_ORDER, count) && *count <= most;
}

static int read_list(bit_string *bits, size_t count, uint32_t *numbers) {
    if (count == 0) return 1;
    const unsigned order = (unsigned)bits_at(bits->data, bits->at) & ((1u << ORDER_BITS) - 1);
    bits->at += ORDER_BITS;
    return read_numbers(bits, count, order, numbers);
}

/* The first line may have any of the lowest `choices` references, and each later line one more. */
static int read_references(bit_string *bits, size_t lines, size_t choices, uint32_t *references) {
    uint32_t count, gaps[MOST_LINES], changes[MOST_LINES], reference = 0;
    size_t line = 0;
    if (!read_count(bits, lines, &count) || !read_list(bits, count, gaps) || !read_list(bits, count, changes)) return 0;
    for (uint32_t index = 0; index < count; index++) {
        const size_t changed = line + gaps[index];
        if (changed >= lines || changes[index] >= changed + choices) return 0;
        while (line < changed) references[line++] = reference;
        references[line++] = reference = changes[index];
    }
    while (line < lines) references[line++] = reference;
    return 1;
}

/* A bit for each of so many cells. `end` is left just past the last that is flipped. */
static int read_flips(block_reader *reader, bit_string *bits, size_t cells, unsigned char *flips, size_t *end) {
    uint32_t count;
    size_t cell = 0;
    if (!read_count(bits, cells, &count) || !read_list(bits, count, reader->numbers)) return 0;
    memset(flips, 0, (cells + 7) / 8);
    for (size_t index = 0; index < count; index++, cell++) {
        if ((cell += reader->numbers[index]) >= cells) return 0;
        flips[cell / 8] |= (unsigned char)(1u << cell % 8);
    }
    *end = cell;
    return 1;
}

static ALWAYS_INLINE uint64_t referred_word(const uint64_t *plane, size_t pitch, size_t word, size_t reference) {
    return reference > ONES ? plane[(word - (reference - 1) * LINE_WORDS) * pitch] : (uint64_t)0 - reference;
}

/* Flips count the cells of `stored`. */
static int read_plane(const crownhead_db *db, block_reader *reader, bit_string *bits, size_t number, size_t pitch) {
    const size_t words = plane_words(reader->table);
    uint64_t *plane = reader->planes + number;
    uint32_t *references = reader->references[number];
    size_t cells = 0, end;
    for (size_t word = 0; word < words; word++) cells += count_bits(reader->stored[word]);
    if (!read_references(bits, words / LINE_WORDS, ONES + 1, references)) return 0;
    if (!read_flips(reader, bits, cells, reader->packed, &end)) return 0;
    spread(db, reader->packed, reader->stored, words, plane, pitch);
    for (size_t word = 0; word < words; word++)
        plane[word * pitch] ^= referred_word(plane, pitch, word, references[word / LINE_WORDS]);
    return 1;
}

/* Each bit becomes the parity of those up to it. */
static void fill_runs(unsigned char *ends, size_t cells) {
    for (size_t byte = 0, carried = 0; byte < (cells + 7) / 8; carried = ends[byte++] >> 7) {
        unsigned bits = ends[byte] ^ (unsigned)carried;
        bits ^= bits << 1, bits ^= bits << 2;
        ends[byte] = (unsigned char)(bits ^ bits << 4);
    }
}

static int read_guided_plane(const crownhead_db *db, block_reader *reader, bit_string *bits, size_t number,
                             size_t pitch) {
    const size_t words = plane_words(reader->table);
    const uint64_t *guide = reader->guide + number;
    uint64_t *plane = reader->planes + number;
    uint32_t references[MOST_LINES];
    size_t cells = 0, ends[KINDS], used[KINDS] = {0};
    for (size_t word = 0; word < words; word++) cells += count_bits(reader->stored[word]);
    if (!read_references(bits, words / LINE_WORDS, ONES + 2, references)) return 0;
    for (int kind = 0; kind < KINDS; kind++)
        if (!read_flips(reader, bits, cells, reader->flips[kind], ends + kind)) return 0;
    fill_runs(reader->flips[KINDS - 1], cells);
    for (size_t word = 0; word < words; word++) {
        const size_t own = references[word / LINE_WORDS];
        const size_t reference = own ? own - 1 : reader->references[number][word / LINE_WORDS];
        const uint64_t copied = referred_word(plane, pitch, word, reference), differs = copied ^ guide[word * pitch];
        const uint64_t changes = differs & (guide[word * pitch] ^ referred_word(guide, pitch, word, reference));
        const uint64_t kinds[KINDS] = {~differs, differs ^ changes, changes};
        plane[word * pitch] = copied ^ changes;
        for (int kind = 0; kind < KINDS; kind++) {
            const uint64_t mask = kinds[kind] & reader->stored[word];
            if (mask) plane[word * pitch] ^= deposit(db, bits_at(reader->flips[kind], used[kind]), mask);
            used[kind] += count_bits(mask);
        }
    }
    return ends[0] <= used[0] && ends[1] <= used[1] && ends[2] <= used[2];
}

/* With two planes, `not won` comes first in the payload, and a cell that is won may come out as lost too. */
static int decode_flips(const crownhead_db *db, block_reader *reader, bit_string bits, uint64_t block, unsigned code) {
    const size_t planes = PLANE_COUNT[code & ALL_VALUES], words = plane_words(reader->table);
    if (code & PACKED_FLIPS) find_stored_cells(db, reader->table, block, reader->stored);
    else memset(reader->stored, 0xFF, sizeof reader->stored); /* its flips count every cell */
    for (size_t number = planes; number--;) {
        if (!(code < GUIDED_FLIPS ? read_plane : read_guided_plane)(db, reader, &bits, number, planes)) return 0;
        for (size_t word = 0; number && code & PACKED_FLIPS && word < words; word++)
            reader->stored[word] &= reader->planes[2 * word + 1];
    }
    return bits.at + 8 > bits.size;
}

/* Of the block whose payload is in hand. That moves to `guided_payload`, and its page stays. */
static const char *read_guide(const crownhead_db *db, block_reader *reader, uint64_t block, size_t size) {
    const table_file *table = reader->table;
    const uint64_t guide = block + little_endian(reader->payload, GUIDE_BYTES) - GUIDE_REACH;
    const unsigned code = PACKED_FLIPS + values_of(reader, block);
    unsigned char page[PAGE_BYTES];
    const char *fault;
    if (size <= GUIDE_BYTES || guide >= table->row_strips * strips_of(db, table->mover)) return MALFORMED;
    memcpy(reader->guided_payload, reader->payload, size), memcpy(page, reader->page, PAGE_BYTES);
    if ((fault = read_page(db, reader, table, guide / PAGE_BLOCKS)) != NULL) return fault;
    if (reader->page[PAGE_CODES + guide % PAGE_BLOCKS] != code) return MALFORMED;
    if ((fault = read_payload(db, reader, guide, &size)) != NULL) return fault;
    const bit_string bits = {reader->payload, 8 * size, 0};
    if (!decode_flips(db, reader, bits, guide, code)) return MALFORMED;
    memcpy(reader->guide, reader->planes, sizeof reader->guide), memcpy(reader->page, page, PAGE_BYTES);
    return NULL;
}

/* Leaves the block's page in `page`, and its planes, if it has any, in `planes`. */
static const char *read_block(const crownhead_db *db, block_reader *reader, const table_file *table, uint64_t block) {
    const char *fault = read_page(db, reader, table, block / PAGE_BLOCKS);
    if (fault) return fault;
    const unsigned code = reader->page[PAGE_CODES + block % PAGE_BLOCKS], codec = code & ~(unsigned)ALL_VALUES;
    size_t size = 0, planes = PLANE_COUNT[code & ALL_VALUES];
    if (code == 0) return "is damaged: a block that has positions is said to be empty";
    if (planes == 0) return NULL;
    if ((fault = read_payload(db, reader, block, &size)) != NULL) return fault;
    if (codec == ZSTD)
        return decode_zstd(db, reader, size, find_stored_cells(db, table, block, reader->stored), planes);
    bit_string bits = {reader->payload, 8 * size, 0};
    if (codec == GUIDED_FLIPS) {
        if ((fault = read_guide(db, reader, block, size)) != NULL) return fault;
        bits.data = reader->guided_payload, bits.at = 8 * GUIDE_BYTES;
    }
    if (!decode_flips(db, reader, bits, block, code)) return MALFORMED;
    for (size_t word = 0, words = plane_words(table); planes == 2 && word < words; word++)
        reader->planes[2 * word] &= reader->planes[2 * word + 1];
    return NULL;
}

static void tabulate_bytes(crownhead_db *db) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        db->crc_terms[byte] = crc;
        for (uint32_t bits = 0, rest = byte & (byte - 1); byte && bits < 256; bits++)
            db->deposits[byte][bits] = (unsigned char)((bits & 1 ? byte ^ rest : 0) | db->deposits[rest][bits >> 1]);
    }
}

/* ---- The cache ---- */

static ALWAYS_INLINE int value_in(const uint64_t *planes, unsigned code, size_t cell) {
    const uint64_t *first = planes + cell / 64 * PLANE_COUNT[code], *last = first + PLANE_COUNT[code] / 2;
    return VALUES[code][(load_acquire(first) >> cell % 64 & 1) + 2 * (load_acquire(last) >> cell % 64 & 1)];
}

/* Or UNCACHED. */
static ALWAYS_INLINE int cached_value(const block_cache *cache, uint64_t block, size_t cell) {
    const uint64_t evictions = load_acquire(&cache->evictions);
    const uint64_t entry = load_acquire(cache->entries + (block & cache->entry_mask));
    if (entry >> 32 != block >> cache->entry_bits) return UNCACHED;
    const int value = value_in(cache->words + (size_t)((uint32_t)entry >> 3) * UNIT_WORDS, entry & 7, cell);
    return load_acquire(&cache->evictions) == evictions ? value : (int)UNCACHED;
}

static uint64_t entry_for(const block_cache *cache, uint64_t block, size_t unit, unsigned code) {
    return block >> cache->entry_bits << 32 | (uint64_t)unit << 3 | code;
}

/* The ring is filled in order, so a block's first unit is always the first of it to be overwritten. */
static void keep_planes(block_cache *cache, uint64_t block, unsigned code, const uint64_t *planes, size_t words) {
    const size_t units = (words + UNIT_WORDS - 1) / UNIT_WORDS;
    const size_t first = cache->next_unit + units <= cache->units ? cache->next_unit : 0;
    for (size_t unit = first; unit < first + units; unit++) {
        const uint64_t owner = cache->owners[unit];
        uint64_t *entry = cache->entries + (owner & cache->entry_mask);
        if (!owner) continue;
        if (*entry >> 3 == entry_for(cache, owner, unit, 0) >> 3) store_release(entry, 0);
        store_release(&cache->evictions, cache->evictions + 1);
        cache->owners[unit] = 0;
    }
    for (size_t word = 0; word < words; word++) store_release(cache->words + first * UNIT_WORDS + word, planes[word]);
    cache->owners[first] = block;
    cache->next_unit = first + units;
    store_release(cache->entries + (block & cache->entry_mask), entry_for(cache, block, first, code));
}

/* The page's other blocks of one value come free, but displace none that had to be decoded. */
static void keep_block(block_cache *cache, const block_reader *reader, uint64_t number) {
    const uint64_t block = reader->table->first_block + number, first = block - number % PAGE_BLOCKS;
    const uint64_t blocks = word_at(reader->table->header + 24) - (number - number % PAGE_BLOCKS);
    for (uint64_t index = 0; index < PAGE_BLOCKS && index < blocks; index++) {
        const unsigned code = values_of(reader, index);
        uint64_t *entry = cache->entries + ((first + index) & cache->entry_mask);
        const uint64_t wanted = entry_for(cache, first + index, 0, code);
        if (code && !PLANE_COUNT[code] && *entry != wanted && (first + index == block || !PLANE_COUNT[*entry & 7]))
            store_release(entry, wanted);
    }
    const unsigned code = values_of(reader, number);
    const size_t words = PLANE_COUNT[code] * plane_words(reader->table);
    if (words) keep_planes(cache, block, code, reader->planes, words);
}

/* Entries take at most a sixteenth of the size. Only what is touched becomes resident. */
static int make_cache(block_cache *cache, size_t size, uint64_t blocks) {
    const size_t unit_bytes = sizeof(uint64_t) * (UNIT_WORDS + 1);
    const uint64_t ample_units = (blocks + 1) * 2 * (2 * PLANE_WORDS / UNIT_WORDS);
    if (size < LEAST_CACHE_BYTES) size = LEAST_CACHE_BYTES;
    size_t entries = 1024;
    for (cache->entry_bits = 10; entries < blocks && 2 * entries <= size / 16 / sizeof(uint64_t); entries *= 2)
        cache->entry_bits++;
    cache->entry_mask = entries - 1;
    cache->units = (size - entries * sizeof(uint64_t)) / unit_bytes;
    if (cache->units > ample_units) cache->units = (size_t)ample_units;
    if (cache->units > MOST_UNITS) cache->units = MOST_UNITS;
    cache->entries = (uint64_t *)calloc(entries, sizeof(uint64_t));
    cache->owners = (uint64_t *)calloc(cache->units, sizeof(uint64_t));
    cache->words = (uint64_t *)calloc(cache->units * UNIT_WORDS, sizeof(uint64_t));
    if (cache->words) prefer_huge_pages(cache->words, cache->units * UNIT_WORDS * sizeof(uint64_t));
    return cache->entries && cache->owners && cache->words;
}

/* ---- Probing ---- */

static int fail(const char *reason) {
    snprintf(last_error, sizeof last_error, "%s", reason);
    return CROWNHEAD_FAILED;
}

static int blame(const crownhead_db *db, const table_file *table, const char *fault) {
    snprintf(last_error, sizeof last_error, "%.900s/%s %s", db->name, table->name, fault);
    return CROWNHEAD_FAILED;
}

static block_reader *take_reader(crownhead_db *db) {
    lock_mutex(&db->mutex);
    block_reader *reader = db->idle_readers;
    if (reader) db->idle_readers = reader->next_idle;
    unlock_mutex(&db->mutex);
    if (reader || (reader = (block_reader *)calloc(1, sizeof *reader)) == NULL) return reader;
    reader->file = NO_FILE;
    if ((reader->decompressor = ZSTD_createDCtx()) != NULL) return reader;
    free(reader);
    return NULL;
}

/* Threads read and decode side by side, and lock only to put the result in the cache. */
static NEVER_INLINE int read_value(crownhead_db *db, const table_file *table, uint64_t block, size_t cell) {
    block_reader *reader = take_reader(db);
    if (!reader) return fail(OUT_OF_MEMORY);
    const char *fault = read_block(db, reader, table, block);
    const int value = fault ? blame(db, table, fault) : value_in(reader->planes, values_of(reader, block), cell);
    if (fault) close_table(reader); /* so that the next read finds its replacement */
    lock_mutex(&db->mutex);
    if (!fault) keep_block(&db->cache, reader, block);
    reader->next_idle = db->idle_readers;
    db->idle_readers = reader;
    unlock_mutex(&db->mutex);
    return value;
}

static int has_too_many(uint32_t own, uint32_t other) {
    return count_bits(own) > MOST_PER_SIDE || count_bits(other) > MOST_PER_SIDE;
}

static NEVER_INLINE int refuse(uint32_t black, uint32_t white, uint32_t kings) {
    if (black & white) return fail("the position is impossible: a square holds both a black and a white piece");
    if (kings & ~(black | white)) return fail("the position is impossible: a square is marked as a king but is empty");
    if (!(black | white)) return fail("the position is impossible: the board is empty");
    if (has_too_many(black, white)) return fail("the position is impossible: a side has more than 12 pieces");
    return fail("the position is impossible: a man stands uncrowned on its king row");
}

static NEVER_INLINE int value_without_table(uint32_t own, uint32_t other) {
    if (!(own | other) || has_too_many(own, other)) return refuse(own, other, 0);
    return !own ? CROWNHEAD_LOSS : !other ? CROWNHEAD_WIN : CROWNHEAD_MISSING;
}

/* From here on, what takes a `position` is compiled once for each colour.
 *
 * A probe mostly waits for one word of memory. The fewer its instructions, the sooner the next can begin to wait too.
 */

/* Of a position in which the mover has no capture. */
static ALWAYS_INLINE int stored_value(crownhead_db *db, position at) {
    material mover, other;
    const uint64_t column = number_of(db, at.own, at.kings, at.mover, &mover);
    const uint64_t row = number_of(db, at.other, at.kings, !at.mover, &other);
    const table_file *table = db->tables[index_of(mover)][index_of(other)];
    if (!table) return value_without_table(at.own, at.other);
    const uint64_t block = column / STRIP * table->row_strips + row / STRIP;
    const size_t cell = (size_t)(row % STRIP * table->width + column % STRIP);
    if (table->fault) return blame(db, table, table->fault);
    const int value = cached_value(&db->cache, table->first_block + block, cell);
    return value != UNCACHED ? value : read_value(db, table, block, cell);
}

/* The pieces that can jump each way: directions 0 and 1 in the low halves, 2 and 3 in the high. */
typedef struct {
    uint64_t leftward, rightward;
} jumpers;

/* Of these pieces of the mover's. An enemy to the right of one square is to the left of the next. */
static ALWAYS_INLINE jumpers find_jumpers(position at, uint32_t pieces) {
    const uint32_t empty = ~(at.own | at.other), crowned = pieces & at.kings;
    const uint32_t up = at.mover == BLACK ? pieces : crowned, down = at.mover == BLACK ? crowned : pieces;
    const uint32_t enemy_up_left = (at.other >> 4 & 0x0E0E0E0E) | (at.other >> 3 & 0xE0E0E0E0);
    const uint32_t enemy_down_left = (at.other << 4 & 0x0E0E0E0E) | (at.other << 5 & 0xE0E0E0E0);
    const uint64_t enemy = enemy_up_left | (uint64_t)enemy_down_left << 32, movers = up | (uint64_t)down << 32;
    const uint64_t empty_ahead = empty >> 8 | (uint64_t)empty << 40;
    const jumpers found = {movers & enemy & empty_ahead << 1, movers & (enemy & empty_ahead) >> 1};
    return found;
}

static ALWAYS_INLINE int any(jumpers found) { return (found.leftward | found.rightward) != 0; }

static int black_captures(crownhead_db *db, uint32_t own, uint32_t other, uint32_t kings, jumpers found);
static int white_captures(crownhead_db *db, uint32_t own, uint32_t other, uint32_t kings, jumpers found);

static ALWAYS_INLINE int captures(crownhead_db *db, position at, jumpers found) {
    return (at.mover == BLACK ? black_captures : white_captures)(db, at.own, at.other, at.kings, found);
}

/* For the mover, after one jump and whatever must follow it. */
static ALWAYS_INLINE int value_after_jump(crownhead_db *db, position at, int from, int direction) {
    const int to = from + JUMP[direction];
    const uint32_t source = 1u << from, taken = 1u << (from + STEP[from >> 2 & 1][direction]), target = 1u << to;
    const uint32_t king = (at.kings >> from & 1) << to, crowned = target & KING_ROW[at.mover] & ~king;
    const uint32_t kings = (at.kings & ~(source | taken)) | king | crowned;
    const position jumped = {at.own ^ source ^ target, at.other ^ taken, kings, at.mover};
    const position reply = {jumped.other, jumped.own, kings, !at.mover};
    jumpers found = find_jumpers(jumped, db->rules == CROWNHEAD_ENGLISH ? target ^ crowned : target);
    if (any(found)) return captures(db, jumped, found);
    found = find_jumpers(reply, reply.own);
    const int value = any(found) ? captures(db, reply, found) : stored_value(db, reply);
    return value * (2 * (value > CROWNHEAD_WIN) - 1);
}

/* Negamax, a jump at a time. Each call takes a piece, which bounds the depth. */
static ALWAYS_INLINE int best_capture(crownhead_db *db, position at, jumpers left) {
    for (int best = CROWNHEAD_LOSS;;) {
        const int bit = lowest_bit(left.leftward | left.rightward), is_rightward = (int)(~left.leftward >> bit & 1);
        left.rightward ^= (uint64_t)is_rightward << bit;
        left.leftward &= ~((uint64_t)1 << bit);
        const int value = value_after_jump(db, at, bit & 31, (bit >> 5) * 2 + is_rightward);
        /* A missing table leaves the value open, unless another capture wins. */
        best = ((value == CROWNHEAD_WIN) | (value > best)) ? value : best;
        if (!any(left) || best == CROWNHEAD_WIN || best == CROWNHEAD_FAILED) return best;
    }
}

static int black_captures(crownhead_db *db, uint32_t own, uint32_t other, uint32_t kings, jumpers found) {
    const position at = {own, other, kings, BLACK};
    return best_capture(db, at, found);
}

static int white_captures(crownhead_db *db, uint32_t own, uint32_t other, uint32_t kings, jumpers found) {
    const position at = {own, other, kings, WHITE};
    return best_capture(db, at, found);
}

static ALWAYS_INLINE int value_of(crownhead_db *db, position at) {
    const jumpers found = find_jumpers(at, at.own);
    if (!any(found)) return stored_value(db, at);
    if (count_bits(at.own | at.other) > MOST_PER_SIDE && has_too_many(at.own, at.other))
        return refuse(at.own, at.other, 0);
    return captures(db, at, found);
}

int crownhead_probe(crownhead_db *db, uint32_t black, uint32_t white, uint32_t kings, int black_to_move) {
    const uint32_t must_be_kings = (black & KING_ROW[BLACK]) | (white & KING_ROW[WHITE]);
    const position for_black = {black, white, kings, BLACK}, for_white = {white, black, kings, WHITE};
    if (!db) return fail("the database is NULL");
    if ((black & white) | (kings & ~(black | white)) | (must_be_kings & ~kings)) return refuse(black, white, kings);
    return black_to_move ? value_of(db, for_black) : value_of(db, for_white);
}

/* ---- Opening and closing ---- */

static int is_possible(material side) {
    return side.men >= 0 && side.kings >= 0 && side.men + side.kings >= 1 && side.men + side.kings <= MOST_PER_SIDE;
}

/* Whether this is the name of a value table, exactly as a build writes it. */
static int parse_name(const char *name, table_file *table) {
    int *counts[4] = {&table->mover.men, &table->mover.kings, &table->other.men, &table->other.kings};
    const char *at = name;
    for (int index = 0; index < 4; index++) {
        at += strcspn(at, "0123456789");
        for (*counts[index] = 0; *at >= '0' && *at <= '9' && *counts[index] < TOO_MANY; at++)
            *counts[index] = 10 * *counts[index] + (*at - '0');
    }
    if (!is_possible(table->mover) || !is_possible(table->other)) return 0;
    snprintf(table->name, sizeof table->name, "%dm%dk-%dm%dk.table", *counts[0] & 15, *counts[1] & 15, *counts[2] & 15,
             *counts[3] & 15);
    return strcmp(table->name, name) == 0;
}

static void add_table(crownhead_db *db, const char *name) {
    table_file table;
    memset(&table, 0, sizeof table);
    if (!parse_name(name, &table)) return;
    table_file **place = &db->tables[index_of(table.mover)][index_of(table.other)];
    if (*place) return; /* a directory that changes can list a name twice */
    table.row_strips = strips_of(db, table.other);
    table.width = strip_of(table.mover);
    if ((*place = (table_file *)malloc(sizeof table)) != NULL) **place = table;
    else db->fault = OUT_OF_MEMORY;
}

/* Whether it is sound. A file that cannot be read now, as for want of a descriptor, may be read later. */
static int read_header(const crownhead_db *db, table_file *table) {
    file_type file;
    table->has_header = !open_table(db, table, &file, table->header);
    if (table->has_header) table->fault = header_fault(db, table, table->header, file_size(file));
    else if (file != NO_FILE && file_size(file) < HEADER_BYTES) table->fault = "is damaged: its header cannot be read";
    if (file != NO_FILE) close_file(file);
    return table->has_header && !table->fault;
}

/* After the listing, so that one free descriptor is enough. */
static void read_headers(crownhead_db *db) {
    int knows_rules = 0;
    for (int index = 0; index < MATERIALS * MATERIALS; index++) {
        table_file *table = db->tables[index / MATERIALS][index % MATERIALS];
        if (!table) continue;
        if (read_header(db, table)) {
            if (knows_rules && db->rules != table->header[10])
                db->fault = "its tables do not all follow the same rules";
            db->rules = table->header[10];
            knows_rules = 1;
        }
        if (table->fault) continue;
        /* An empty entry of the cache must match no block, so no tag is 0. */
        table->first_block = MOST_BLOCKS + db->blocks;
        if (blocks_of(db, table) >= MOST_BLOCKS - db->blocks) db->fault = "its tables have 2**40 blocks or more";
        else db->blocks += blocks_of(db, table);
    }
    if (db->blocks && !knows_rules) db->fault = "none of its tables can be read";
}

static int count_pieces(const crownhead_db *db) {
    int most = 2 * MOST_PER_SIDE;
    for (int first = 0; first < MATERIALS; first++)
        for (int second = 0; second < MATERIALS; second++) {
            const material mover = {first / (TOO_MANY + 1), first % (TOO_MANY + 1)};
            const material other = {second / (TOO_MANY + 1), second % (TOO_MANY + 1)};
            const int pieces = mover.men + mover.kings + other.men + other.kings;
            if (pieces <= most && is_possible(mover) && is_possible(other) && !db->tables[first][second])
                most = pieces - 1;
        }
    return most < 2 ? 0 : most;
}

static const char *load(crownhead_db *db, const char *directory, size_t cache_bytes) {
    init_mutex(&db->mutex);
    tabulate_counts(db);
    tabulate_rank_terms(db, BLACK);
    tabulate_rank_terms(db, WHITE);
    list_arrangements(db);
    tabulate_bytes(db);
    if ((db->name = (char *)malloc(strlen(directory) + 1)) == NULL) return OUT_OF_MEMORY;
    memcpy(db->name, directory, strlen(directory) + 1);
    db->directory = absolute_path(directory);
    if (!db->directory || !list_directory(db->directory, add_table, db)) return "it is no directory that can be listed";
    read_headers(db);
    db->pieces = count_pieces(db);
    return db->fault ? db->fault : make_cache(&db->cache, cache_bytes, db->blocks) ? NULL : OUT_OF_MEMORY;
}

crownhead_db *crownhead_open(const char *directory, size_t cache_bytes) {
    if (!directory) directory = "";
    crownhead_db *db = (crownhead_db *)calloc(1, sizeof *db);
    const char *fault = db ? load(db, directory, cache_bytes) : OUT_OF_MEMORY;
    if (!fault) return db;
    snprintf(last_error, sizeof last_error, "cannot open \"%.900s\": %s", directory, fault);
    crownhead_close(db);
    return NULL;
}

int crownhead_pieces(const crownhead_db *db) { return db ? db->pieces : 0; }

int crownhead_rules(const crownhead_db *db) { return db ? db->rules : CROWNHEAD_ENGLISH; }

const char *crownhead_error(void) { return last_error; }

void crownhead_close(crownhead_db *db) {
    if (!db) return;
    while (db->idle_readers) {
        block_reader *reader = db->idle_readers;
        db->idle_readers = reader->next_idle;
        close_table(reader);
        ZSTD_freeDCtx(reader->decompressor);
        free(reader);
    }
    for (int first = 0; first < MATERIALS; first++)
        for (int second = 0; second < MATERIALS; second++) free(db->tables[first][second]);
    free(db->cache.entries);
    free(db->cache.owners);
    free(db->cache.words);
    free(db->directory);
    free(db->name);
    destroy_mutex(&db->mutex);
    free(db);
}
