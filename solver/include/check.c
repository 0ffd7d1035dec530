/* A checker for Crownhead's proofs, written from the format pages alone. See docs/standalone-checker.md.
 *     cc -O2 check.c -o check -pthread -lzstd
 *     ./check TABLES CERTIFICATE...      every claim follows from the rules and from what the tables say
 *     ./check --tables TABLES [SHARE]    wherever the tables say that a side holds (does not lose), it does
 * Any fault ends the program with status 1. The heart of it is the rules (part 2), `check_block` and `walk`. The model
 * and the codecs only propose: whatever move they give is legal, and whatever hold they give is checked. */
#define _DEFAULT_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* ---- 1. Tools ---------------------------------------------------------------------------------------------------- */
typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
static pthread_mutex_t last_words = PTHREAD_MUTEX_INITIALIZER; /* Never unlocked: only one thread gives a reason. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : \
    (pthread_mutex_lock(&last_words), fprintf(stderr, "refused: " __VA_ARGS__), fputc('\n', stderr), _exit(1)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define EACH_BIT(rest, mask) for (u32 rest = (mask); rest; rest &= rest - 1) /* `lowest(rest)` is each in turn. */

static void *allocated(void *memory) {
    REQUIRE(memory && memory != MAP_FAILED, "out of memory");
    return memory;
}

/* Makes room for one more item in an array that has `used`, by doubling it at each power of two. */
static void *extended(void *array, size_t used, size_t item_size) {
    return used & (used - 1) ? array : allocated(realloc(array, (used ? 2 * used : 1) * item_size));
}

/* Zeros for random access, in huge pages if the system has them. Only what is touched takes memory. */
static void *large_zeros(size_t size) {
    void *memory = allocated(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

static inline u32 lowest(u32 mask) { return (u32)__builtin_ctz(mask); }
static inline u32 running_counts(u32 mask) { /* Byte n of the result counts the bits in bytes 0 to n of the mask. */
    mask -= mask >> 1 & 0x55555555;
    mask = (mask & 0x33333333) + (mask >> 2 & 0x33333333);
    return ((mask + (mask >> 4)) & 0x0F0F0F0F) * 0x01010101;
}
static inline u32 count(u32 mask) { return running_counts(mask) >> 24; }
static u8 nth_of_byte[256][8];
static inline u32 nth_bit(u32 mask, u32 n) { /* Where the mask has a bit with n others below it. */
    const u32 sums = running_counts(mask);
    const u32 at = 8u * ((n >= (u8)sums) + (n >= (u8)(sums >> 8)) + (n >= (u8)(sums >> 16)));
    return at + nth_of_byte[mask >> at & 255][n - (sums << 8 >> at & 255)];
}
static inline u32 read16(const u8 *bytes) { return bytes[0] | (u32)bytes[1] << 8; }
static inline u32 read32(const u8 *bytes) { return read16(bytes) | read16(bytes + 2) << 16; }
static inline u64 read64(const u8 *bytes) { return read32(bytes) | (u64)read32(bytes + 4) << 32; }
static inline u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

static u32 crc_of_byte[256];
static bool has_crc(const u8 *bytes, size_t size, u64 start) { /* Whether so many bytes are followed by their CRC-32. */
    u32 crc = ~(u32)start;
    for (size_t i = 0; i < size; i++) crc = crc >> 8 ^ crc_of_byte[(crc ^ bytes[i]) & 255];
    return ~crc == read32(bytes + size);
}

static inline u32 rotate(u32 x, int by) { return x >> by | x << (32 - by); }
static void sha256(const u8 *bytes, u64 size, u8 hash[32]) {
    static const u32 K[64] = {0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
        0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
        0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152,
        0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138,
        0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70,
        0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5,
        0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa,
        0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
    u32 state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    for (u64 at = 0, padded = (size + 72) / 64 * 64; at < padded;) {
        u32 w[64] = {0}, v[8];
        for (int i = 0; i < 64; i++, at++) {
            const u64 padding = at == size ? 0x80 : at + 8 >= padded ? size * 8 >> 8 * (padded - 1 - at) : 0;
            w[i / 4] = w[i / 4] << 8 | (at < size ? bytes[at] : (u8)padding);
        }
        for (int i = 16; i < 64; i++)
            w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
                   (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
        memcpy(v, state, sizeof v);
        for (int i = 0; i < 64; i++) {
            const u32 a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
            const u32 s = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (g ^ (e & (f ^ g))) + K[i] + w[i];
            const u32 t = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
            v[0] = s + t, v[1] = a, v[2] = b, v[3] = c, v[4] = d + s, v[5] = e, v[6] = f, v[7] = g;
        }
        for (int i = 0; i < 8; i++) state[i] += v[i];
    }
    for (int i = 0; i < 32; i++) hash[i] = (u8)(state[i / 4] >> (24 - i % 4 * 8));
}

/* ---- 2. The rules ------------------------------------------------------------------------------------------------ */
typedef struct { u32 own, other, kings; } Position; /* Bit n lies on row n / 4, and the mover's men go towards row 7. */
enum { MOVER, OTHER, MOST_MOVES = 256, MATERIALS = 1 << 16 };
typedef struct { u32 size; Position to[MOST_MOVES]; } Successors;
static const u32 KING_ROW = 0xF0000000;
static const char *const RULE_NAMES[] = {"english", "crown-and-continue"};
static enum { UNSET = -1, ENGLISH, CROWN_AND_CONTINUE } rules = UNSET;
static void adopt_rules(int those, const char *file) {
    REQUIRE(rules == UNSET || rules == those, "%s follows other rules than %s", file, RULE_NAMES[rules]);
    if (rules == UNSET) rules = those;
}

static inline u32 turn(u32 mask) { /* The same squares in the other side's frame. */
    mask = (mask & 0x55555555) << 1 | (mask >> 1 & 0x55555555);
    mask = (mask & 0x33333333) << 2 | (mask >> 2 & 0x33333333);
    return __builtin_bswap32((mask & 0x0F0F0F0F) << 4 | (mask >> 4 & 0x0F0F0F0F));
}

/* Moves squares one step along a diagonal; those that leave the board vanish. Ways 0 and 1 are forward, and 3 - way is
 * the opposite. In each case the first term is for the even rows, which have the odd files. */
static inline u32 step(u32 mask, int way) {
    return way == 0 ? (mask & 0x0F0F0F0F) << 4 | (mask & 0xE0E0E0E0) << 3
         : way == 1 ? (mask & 0x07070707) << 5 | (mask & 0xF0F0F0F0) << 4
         : way == 2 ? (mask & 0x0F0F0F0F) >> 4 | (mask & 0xE0E0E0E0) >> 5
                    : (mask & 0x07070707) >> 3 | (mask & 0xF0F0F0F0) >> 4;
}
static u32 neighbour[32][4]; /* `step` of each single square. */

static inline u32 steppers(Position p) { /* The mover's pieces that can step. */
    const u32 empty = ~(p.own | p.other);
    return p.own & (step(empty, 3) | step(empty, 2) | (p.kings & (step(empty, 1) | step(empty, 0))));
}
static inline u32 jumpers(Position p) { /* Those that can jump. With none, the position is quiet. */
    const u32 empty = ~(p.own | p.other);
    const u32 forward = step(step(empty, 3) & p.other, 3) | step(step(empty, 2) & p.other, 2);
    const u32 backward = step(step(empty, 1) & p.other, 1) | step(step(empty, 0) & p.other, 0);
    return p.own & (forward | (p.kings & backward));
}

static inline Position moved(Position p, u32 from, u32 to, u32 captured) {
    const u32 crown = p.kings & from ? to : to & KING_ROW;
    return (Position){p.own ^ from ^ to, p.other ^ captured, (p.kings & ~from & ~captured) | crown};
}
static inline Position passed(Position p) { return (Position){turn(p.other), turn(p.own), turn(p.kings)}; }
static inline bool same(Position a, Position b) { return a.own == b.own && a.other == b.other && a.kings == b.kings; }
static inline bool before(Position a, Position b) {
    return a.own != b.own ? a.own < b.own : a.other != b.other ? a.other < b.other : a.kings < b.kings;
}

/* Ends a move. The list stays in ascending order, and has no position twice. */
static inline void add_successor(Successors *list, Position p) {
    const Position next = passed(p);
    for (u32 i = 0; i < list->size; i++)
        if (same(list->to[i], next)) return;
    REQUIRE(list->size < MOST_MOVES, "a position has too many moves");
    u32 place = list->size++;
    for (; place && before(next, list->to[place - 1]); place--) list->to[place] = list->to[place - 1];
    list->to[place] = next;
}

/* Adds every way for the piece on `from` to jump until it can jump no more. A victim may be lifted at once, since the
 * jumper never lands on a square of a victim's row. */
static void add_jumps(Successors *list, Position p, u32 from) {
    for (int way = 0; way < (p.kings & from ? 4 : 2); way++) {
        const u32 victim = neighbour[lowest(from)][way] & p.other;
        const u32 to = victim ? neighbour[lowest(victim)][way] & ~(p.own | p.other) : 0;
        if (!to) continue;
        const Position next = moved(p, from, to, victim);
        const bool crowned = !(p.kings & from) && to & KING_ROW;
        if (jumpers(next) & to && !(crowned && rules == ENGLISH)) add_jumps(list, next, to);
        else add_successor(list, next);
    }
}
static void find_successors(Position p, Successors *list) {
    list->size = 0;
    EACH_BIT(rest, jumpers(p)) add_jumps(list, p, rest & -rest);
    if (list->size) return; /* Captures are compulsory. */
    for (int way = 0; way < 4; way++)
        EACH_BIT(rest, step(way < 2 ? p.own : p.own & p.kings, way) & ~(p.own | p.other))
            add_successor(list, moved(p, neighbour[lowest(rest)][3 - way], rest & -rest, 0));
}
static inline u32 material(Position p) {
    return count(p.own) + 16 * count(p.other) + 256 * count(p.own & p.kings) + 4096 * count(p.other & p.kings);
}

static const char *fen(Position p) { /* For a last message, with Black as the mover. */
    static char text[160];
    char *end = text + sprintf(text, "B:W");
    EACH_BIT(rest, p.other) end += sprintf(end, rest & -rest & p.kings ? "K%u," : "%u,", lowest(rest) + 1);
    end -= end[-1] == ',', end += sprintf(end, ":B");
    EACH_BIT(rest, p.own) end += sprintf(end, rest & -rest & p.kings ? "K%u," : "%u,", lowest(rest) + 1);
    end[end[-1] == ',' ? -1 : 0] = 0;
    return text;
}

/* ---- 3. Tables: docs/table-format.md ----------------------------------------------------------------------------- */
typedef struct { u32 men, kings; } Placement; /* One side's, in its own frame. */
typedef struct { u32 men, kings, strip; u64 stride, strips; } Axis;
typedef struct { u64 *items; size_t size; } Leaves;
typedef struct Table {
    char name[48];
    int file, partial;
    u32 index, material;
    Axis axis[2];          /* The mover's gives the column, and the other side's the row. */
    u64 blocks, digest;    /* The digest is only the header's word, until `sum` has come out equal to it. */
    _Atomic u64 sum;
    struct Table *sibling; /* The next table of the same slice. */
    Leaves gathered, looked_up;
} Table;
static const char *directory;
static Table **tables, *tables_of[MATERIALS];
static u32 table_count, binomial[33][13], *men_in_slot[13], *slot_of_rank[13];

static inline u32 rank_of(u32 mask) {
    u32 rank = 0, nth = 0;
    EACH_BIT(rest, mask) rank += binomial[lowest(rest)][++nth];
    return rank;
}
static u32 mask_of_rank(u32 rank, u32 pieces) {
    u32 mask = 0;
    for (u32 bit = 32; pieces && bit--;)
        if (binomial[bit][pieces] <= rank) mask |= 1u << bit, rank -= binomial[bit][pieces--];
    return mask;
}
/* The next larger mask with as many bits: the top bit of the lowest group moves up, and its others to the bottom. */
static inline u32 next_mask(u32 mask) {
    const u32 carried = mask + (mask & -mask);
    return mask ? carried | (mask ^ carried) >> 2 >> lowest(mask) : 0;
}
static inline u32 row_sum(u32 m) { return count(m & 0xF0F0F0F0) + 2 * count(m & 0xFF00FF00) + 4 * count(m >> 16); }
static void number_slots(u32 men) { /* A counting sort of the masks of so many men, by the sum of their rows. */
    if (men_in_slot[men]) return;
    u32 slots = binomial[28][men], first = (1u << men) - 1, starts[7 * 12 + 1] = {0};
    men_in_slot[men] = allocated(calloc(slots, sizeof(u32))), slot_of_rank[men] = allocated(calloc(slots, sizeof(u32)));
    for (u32 rank = 0, mask = first; rank < slots; rank++, mask = next_mask(mask)) starts[row_sum(mask) + 1]++;
    for (int sum = 0; sum < 7 * 12; sum++) starts[sum + 1] += starts[sum];
    for (u32 rank = 0, mask = first; rank < slots; rank++, mask = next_mask(mask))
        men_in_slot[men][slot_of_rank[men][rank] = starts[row_sum(mask)]++] = mask;
}
static inline u64 number_of(const Axis *axis, u32 pieces, u32 kings) {
    return slot_of_rank[axis->men][rank_of(pieces & ~kings)] * axis->stride + rank_of(pieces & kings);
}
static inline u64 address_of(const Table *table, Position p) { /* The block times 65536, plus the cell. */
    const Axis *across = &table->axis[MOVER], *down = &table->axis[OTHER];
    const u64 column = number_of(across, p.own, p.kings), row = number_of(down, turn(p.other), turn(p.kings));
    const u64 block = (column >> lowest(across->strip)) * down->strips + (row >> lowest(down->strip));
    return block << 16 | ((row & (down->strip - 1)) * across->strip + (column & (across->strip - 1)));
}
static bool read_bytes(const Table *table, u8 *bytes, size_t size, u64 offset) {
    return offset >> 62 == 0 && pread(table->file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static Table *open_table(const char *name) {
    for (u32 i = 0; i < table_count; i++)
        if (!strcmp(tables[i]->name, name)) return tables[i];
    Table *table = allocated(calloc(1, sizeof *table));
    char path[4096], base[8] = "";
    u8 header[128];
    REQUIRE(snprintf(path, sizeof path, "%s/%s", directory, name) < (int)sizeof path, "the path is too long");
    REQUIRE((table->file = open(path, O_RDONLY)) >= 0, "cannot open %s: %s", path, strerror(errno));
    REQUIRE(read_bytes(table, header, 128, 0) && has_crc(header, 124, 0), "%s is damaged", name);
    if ((table->partial = !memcmp(header, "CRWNHLD\n", 8))) sprintf(base, "@%d", header[100]);
    REQUIRE(table->partial || !memcmp(header, "CRWNTBL\n", 8), "%s is no table of values", name);
    REQUIRE(read16(header + 8) == 1 && header[10] <= 1 && header[11] == 1, "%s has a later format", name);
    adopt_rules(header[10], name);
    for (int side = MOVER; side <= OTHER; side++) {
        const u32 men = header[12 + 2 * side], kings = header[13 + 2 * side], strip = men + kings == 1 ? 32 : 256;
        REQUIRE(men + kings && men + kings <= 12 && read16(header + 18 - 2 * side) == strip, "%s is damaged", name);
        const u64 stride = kings < 2 ? binomial[32][kings] : (binomial[32][kings] + 255) / 256 * 256;
        table->axis[side] = (Axis){men, kings, strip, stride, (binomial[28][men] * stride + strip - 1) / strip};
        table->material += (men + kings + 256 * kings) << 4 * side;
    }
    table->blocks = table->axis[MOVER].strips * table->axis[OTHER].strips, table->digest = read64(header + 88);
    sprintf(table->name, "%dm%dk-%dm%dk%s.%s", header[12], header[13], header[14], header[15], base,
            table->partial ? "holds" : "table");
    const u64 size = (u64)lseek(table->file, 0, SEEK_END);
    REQUIRE(!strcmp(name, table->name) && read32(header + 20) == 128 && read64(header + 24) == table->blocks &&
            read64(header + 32) == size && table->blocks < MIN(size, (u64)1 << 40), "%s is damaged", name);
    REQUIRE(!table->partial || table->material % 16 != table->material / 16 % 16, "%s has no holder", name);
    number_slots(table->axis[MOVER].men), number_slots(table->axis[OTHER].men);
    table->index = table_count, table->sibling = tables_of[table->material], tables_of[table->material] = table;
    tables = extended(tables, table_count, sizeof *tables);
    return tables[table_count++] = table;
}

/* Sets of cells are kept in runs of 32 bits. A set of the placements in a strip has 8 runs, and a plane up to 2048. */
enum { CELLS = 65536, RUNS = CELLS / 32 };
static inline bool has(const u32 *set, u32 member) { return set[member / 32] >> member % 32 & 1; }
static inline void put(u32 *set, u32 member) { set[member / 32] |= 1u << member % 32; }

/* A strip's placements; and the sets of those that are real, that have a piece on a square, and that have a king. */
typedef struct { u64 key; Placement placements[256]; u32 real[8], on[32][8], king_on[32][8]; } Strip;
static void list_strip(Strip *strip, const Axis *axis, u64 index) {
    const u64 key = index << 8 | axis->men << 4 | axis->kings;
    if (strip->key == key) return;
    *strip = (Strip){.key = key};
    u64 slot = index * axis->strip / axis->stride;
    u32 rank = (u32)(index * axis->strip % axis->stride), kings = mask_of_rank(rank, axis->kings);
    for (u32 i = 0; i < axis->strip && slot < binomial[28][axis->men] && rank < binomial[32][axis->kings]; i++) {
        const u32 men = men_in_slot[axis->men][slot];
        strip->placements[i] = (Placement){men, kings};
        if (!(men & kings)) put(strip->real, i);
        EACH_BIT(rest, men | kings) put(strip->on[lowest(rest)], i);
        EACH_BIT(rest, kings) put(strip->king_on[lowest(rest)], i);
        if (++rank < axis->stride) kings = next_mask(kings);
        else slot++, rank = 0, kings = (1u << axis->kings) - 1;
    }
}

typedef struct { u32 cells[RUNS], references[256]; } Lines; /* A plane of flips, before any bit is cleared. */
typedef struct { /* One thread's block, and the room to decode it. */
    const Table *table;
    u64 block;
    u8 page[396], payload[65536 + 8], unpacked[2 * CELLS / 8];
    u32 bit, bits, flips[3][CELLS + 1]; /* The payload has been read up to `bit`, of `bits`. */
    u32 runs, stored[RUNS], lost[RUNS], not_won[RUNS];
    Strip strips[2];
    Lines plain[2], guided;
} Reader;
#define SOUND(condition) REQUIRE(condition, "block %" PRIu64 " of %s is damaged", r->block, r->table->name)
static inline Position position_at(const Reader *r, u32 column, u32 row) {
    const Placement own = r->strips[MOVER].placements[column], other = r->strips[OTHER].placements[row];
    return (Position){own.men | own.kings, turn(other.men | other.kings), own.kings | turn(other.kings)};
}

/* The stored cells are the quiet positions. This finds them a row at a time, for all the mover's placements at once. */
static void find_stored(Reader *r) {
    const Strip *columns = &r->strips[MOVER], *rows = &r->strips[OTHER];
    const u32 row_runs = r->table->axis[MOVER].strip / 32;
    u32 jumps[32][4][8] = {0}; /* The columns that can jump an enemy on that square, unless another stands behind it. */
    for (int square = 0; square < 32; square++)
        for (int way = 0; way < 4; way++) {
            const u32 from = neighbour[square][3 - way], to = neighbour[square][way];
            const u32 (*able)[8] = way < 2 ? columns->on : columns->king_on;
            if (from && to)
                for (int i = 0; i < 8; i++) jumps[square][way][i] = able[lowest(from)][i] & ~columns->on[lowest(to)][i];
        }
    for (u32 row = 0; row < r->table->axis[OTHER].strip; row++) {
        if (!has(rows->real, row)) continue;
        u32 enemies = turn(rows->placements[row].men | rows->placements[row].kings), out[8] = {0};
        EACH_BIT(rest, enemies) {
            u32 square = lowest(rest), open[4];
            for (int way = 0; way < 4; way++) open[way] = enemies & neighbour[square][way] ? 0 : ~0u;
            for (int i = 0; i < 8; i++)
                out[i] |= columns->on[square][i] | (jumps[square][0][i] & open[0]) | (jumps[square][1][i] & open[1]) |
                          (jumps[square][2][i] & open[2]) | (jumps[square][3][i] & open[3]);
        }
        for (u32 i = 0; i < row_runs; i++) r->stored[row * row_runs + i] = columns->real[i] & ~out[i];
    }
}

static inline u32 peek_bits(const Reader *r, u32 bit) { return read32(r->payload + bit / 8) >> bit % 8; }
static void take_numbers(Reader *r, u32 order, u32 *numbers, u32 size) { /* Exponential Golomb codes. */
    u32 bit = r->bit;
    for (u32 i = 0; i < size; i++) { /* The prefixes give the widths of the suffixes. */
        const u32 zeros = lowest(peek_bits(r, bit) | 1u << 17);
        SOUND((numbers[i] = zeros + order) <= 16 && (bit += zeros + 1) <= r->bits);
    }
    for (u32 i = 0; i < size; i++) {
        const u32 width = numbers[i];
        numbers[i] = (1u << width) + peek_bits(r, bit) % (1u << width) - (1u << order);
        SOUND((bit += width) <= r->bits);
    }
    r->bit = bit;
}
static void take_list(Reader *r, u32 *numbers, u32 size) {
    if (size) r->bit += 4, take_numbers(r, peek_bits(r, r->bit - 4) % 16, numbers, size);
    numbers[size] = UINT32_MAX; /* Beyond any block, so it ends the list. */
}

static const u32 CONSTANTS[2][8] = {{0}, {~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u}};
#define referred(lines, line, to) ((to) < 2 ? CONSTANTS[to] : (lines)->cells + 8 * ((line) + 1 - (to)))
/* Without a guide, every cell is of the first kind, and `plain` is filled. With one, `plain` is the guide's. */
static void decode_flips(Reader *r, u32 *restrict plane, const u32 *restrict matters, u32 codec, Lines *plain) {
    const u32 guided = codec == 24, kinds = guided ? 3 : 1;
    Lines *lines = guided ? &r->guided : plain;
    u32 size, gaps[257], references[257], *gap[3], change = 0, reference = 0, in_a_run = 0;
    take_numbers(r, 4, &size, 1), SOUND(size <= 256), take_list(r, gaps, size), take_list(r, references, size);
    for (u32 kind = 0; kind < kinds; kind++)
        take_numbers(r, 4, &size, 1), SOUND(size <= CELLS), take_list(r, gap[kind] = r->flips[kind], size);
    for (u32 line = 0, *cells = lines->cells; line < r->runs / 8; line++, cells += 8, matters += 8, plane += 8) {
        if (gaps[change]-- == 0) reference = references[change++];
        u32 to = guided && !reference ? plain->references[line] : reference - guided, of[3][8], sizes[8];
        SOUND((lines->references[line] = to) <= line + 1), memcpy(cells, referred(lines, line, to), 32);
        for (u32 i = 0; i < 8; i++) of[0][i] = matters[i] | -(codec == 8);
        for (u32 i = 0; guided && i < 8; i++) {
            const u32 guide = plain->cells[8 * line + i], differs = cells[i] ^ guide;
            const u32 changes = differs & (guide ^ referred(plain, line, to)[i]);
            of[2][i] = of[0][i] & changes, of[1][i] = of[0][i] & (differs ^ changes), of[0][i] &= ~differs;
            cells[i] ^= changes ^ (of[2][i] & in_a_run);
        }
        for (u32 kind = 0, nth = 0; kind < kinds; kind++, nth = 0) { /* The last kind flips from there on. */
            u32 left = 0, i = 0;
            for (u32 j = 0; j < 8; j++) left += sizes[j] = count(of[kind][j]);
            for (; *gap[kind] < left; left -= *gap[kind]++ + 1, nth++, in_a_run ^= -(kind / 2)) {
                for (nth += *gap[kind]; nth >= sizes[i]; i++) nth -= sizes[i];
                cells[i] ^= of[kind][i] & (kind == 2 ? ~0u : 1u) << nth_bit(of[kind][i], nth);
                for (u32 j = i + 1; kind == 2 && j < 8; j++) cells[j] ^= of[2][j];
            }
            *gap[kind] -= left;
        }
        for (u32 i = 0; i < 8; i++) plane[i] = cells[i] & matters[i];
    }
    for (u32 kind = 0; kind < kinds; kind++) SOUND(*gap[kind] >> 31 && gaps[change] >> 31); /* All lists have ended. */
}

static void decode_zstd(Reader *r, u32 *const *planes, u32 plane_count) {
    u32 cells = 0;
    for (u32 run = 0; run < r->runs; run++) cells += count(r->stored[run]);
    const u32 padded = (cells + 63) / 64 * 64;
    SOUND(ZSTD_decompress(r->unpacked, sizeof r->unpacked, r->payload, r->bits / 8) == plane_count * padded / 8);
    for (u32 i = 0; i < plane_count; i++)
        for (u32 run = 0, n = i * padded; run < r->runs; run++)
            EACH_BIT(rest, r->stored[run]) planes[i][run] |= (r->unpacked[n / 8] >> n % 8 & 1u) << lowest(rest), n++;
}

static u32 seek_block(Reader *r, const Table *table, u64 block) { /* Goes to a block, and gives its code. */
    const u64 page = block / 128, same_page = r->table == table && r->block / 128 == page;
    r->table = table, r->block = block;
    if (!same_page) SOUND(read_bytes(table, r->page, 396, 128 + page * 396) && has_crc(r->page, 392, page));
    return r->page[8 + block % 128];
}

static void read_payload(Reader *r, u32 size, u32 first_bit) {
    u64 offset = read64(r->page);
    for (u64 i = 0; i < r->block % 128; i++) offset += read16(r->page + 136 + 2 * i);
    SOUND(read_bytes(r->table, r->payload, size, offset) && has_crc(r->payload, size - 4, r->block));
    r->bit = first_bit, r->bits = 8 * (size - 4);
}
/* Afterwards the planes are 0 outside the stored cells, and a cell that is lost is also not won. */
static void read_block(Reader *r, const Table *table, u64 block) {
    const u32 code = seek_block(r, table, block), values = code % 8, codec = code - values;
    const u32 size = read16(r->page + 136 + 2 * (block % 128)), has_payload = count(values) > 1;
    SOUND((has_payload ? codec <= 24 && size > 4 : !codec && !size) && !(table->partial && values & 2));
    if (has_payload) read_payload(r, size, 0);
    if (codec == 24) {
        const u64 guide = block + read32(r->payload) % (1 << 24) - (1 << 23);
        SOUND(guide < table->blocks && seek_block(r, table, guide) == 16 + values);
        read_block(r, table, guide), seek_block(r, table, block), read_payload(r, size, 24);
    }
    r->runs = table->axis[MOVER].strip * table->axis[OTHER].strip / 32;
    list_strip(&r->strips[MOVER], &table->axis[MOVER], block / table->axis[OTHER].strips);
    list_strip(&r->strips[OTHER], &table->axis[OTHER], block % table->axis[OTHER].strips);
    memset(r->stored, 0, 4 * RUNS), memset(r->lost, 0, 4 * RUNS), memset(r->not_won, 0, 4 * RUNS);
    if (values) find_stored(r); /* A block that claims to store nothing says of no side that it holds. */
    if (values == 4) memcpy(r->lost, r->stored, 4 * r->runs);
    if (values % 2 == 0) memcpy(r->not_won, r->stored, 4 * r->runs);
    if (!has_payload) return;
    if (codec) {
        if (values % 4 == 3) decode_flips(r, r->not_won, r->stored, codec, r->plain);
        if (values > 4) decode_flips(r, r->lost, values == 7 ? r->not_won : r->stored, codec, r->plain + 1);
        SOUND(r->bits - r->bit < 8);
    } else decode_zstd(r, (u32 *[]){values == 3 ? r->not_won : r->lost, r->not_won}, values == 7 ? 2 : 1);
    if (values == 5) memcpy(r->not_won, r->lost, 4 * r->runs);
    for (u32 run = 0; !codec && run < r->runs; run++) SOUND(!(r->lost[run] & ~r->not_won[run]));
}

/* For each side, the cells in which the block says that it holds. This is all that either check takes from a table. */
static void list_holds(const Reader *r, u32 (*restrict holds)[RUNS]) {
    const int holder = r->table->material % 16 > r->table->material / 16 % 16 ? MOVER : OTHER;
    const int side = r->table->partial ? holder : MOVER; /* A partial table writes its holder's holds as wins. */
    for (u32 run = 0; run < RUNS; run++) holds[side][run] = r->stored[run] & ~r->lost[run];
    if (r->table->partial) memset(holds[!side], 0, 4 * RUNS);
    else memcpy(holds[OTHER], r->not_won, 4 * RUNS);
}
static u64 block_digest(const Reader *r) {
    const u32 row_runs = r->table->axis[MOVER].strip / 32;
    const Placement *columns = r->strips[MOVER].placements, *rows = r->strips[OTHER].placements;
    u64 sum = 0, column_keys[8];
    for (u32 i = 0; i < row_runs; i++) column_keys[i] = mix(~(columns[32 * i].men | (u64)columns[32 * i].kings << 32));
    for (u32 row = 0, run = 0; run < r->runs; row++) {
        const u64 row_key = mix(rows[row].men | (u64)rows[row].kings << 32);
        for (u32 i = 0; i < row_runs; i++, run++)
            if (r->not_won[run]) sum += mix(row_key + column_keys[i] + (r->lost[run] | (u64)r->not_won[run] << 32));
    }
    return sum;
}

/* ---- 4. Threads -------------------------------------------------------------------------------------------------- */
/* A job is a stretch of one table's blocks, or all of them. A crew has a thread for each core, and does every job. */
enum { MOST_THREADS = 256, STRETCH = 4096 };
typedef void Job(Reader *r, Table *table, u64 first, u64 end);
typedef struct { Job *job; u64 stretch; _Atomic u64 next; u32 running; pthread_t threads[MOST_THREADS]; } Crew;
static u32 cores;
static void *work(void *argument) {
    Crew *crew = argument;
    Reader *r = allocated(calloc(1, sizeof *r));
    for (u64 i = 0, job = 0, mine = crew->next++; i < table_count; i++) /* Each thread counts through all the jobs. */
        for (u64 first = 0; first < tables[i]->blocks; first += crew->stretch)
            if (job++ == mine)
                crew->job(r, tables[i], first, MIN(first + crew->stretch, tables[i]->blocks)), mine = crew->next++;
    free(r);
    return NULL;
}
static void start_crew(Crew *crew, Job *job, u64 stretch) {
    crew->job = job, crew->stretch = stretch, crew->next = 0;
    while (crew->running < cores)
        REQUIRE(!pthread_create(&crew->threads[crew->running++], NULL, work, crew), "cannot start a thread");
}
static void await_crew(Crew *crew) {
    while (crew->running) pthread_join(crew->threads[--crew->running], NULL);
}
static void add_digests(Reader *r, Table *table, u64 first, u64 end) { /* Blocks of wins alone add nothing. */
    for (u64 block = first; block < end; block++)
        if (seek_block(r, table, block) > 1) read_block(r, table, block), table->sum += block_digest(r);
}
static void compare_digests(void) {
    for (u32 i = 0; i < table_count; i++)
        REQUIRE(tables[i]->sum == tables[i]->digest, "the values in %s do not have its digest", tables[i]->name);
}

/* ---- 5. Checking the tables -------------------------------------------------------------------------------------- */
/* If every hold that the tables claim follows from their holds one ply on, the holder can stay among these positions
 * whatever the other side does, and always has a move. So it never loses. */
enum { CACHE_BLOCKS = 1 << 17, CACHE_INDEX = 1 << 22 }; /* 2 GiB among all the threads. */
typedef struct { Reader reader; u32 oldest, index[CACHE_INDEX]; u64 keys[CACHE_BLOCKS]; u32 holds[][2][RUNS]; } Cache;
static _Thread_local Cache *cache;
static double share = 1;
static _Atomic u64 blocks_checked, positions_checked;

/* The oldest block makes way. The index is sparse, so that busy blocks seldom share a place in it. */
static inline u32 *cached_holds(const Table *table, u64 block, int side) {
    const u64 key = (u64)(table->index + 1) << 40 | block;
    u32 *place = &cache->index[mix(key) % CACHE_INDEX];
    if (cache->keys[*place] != key) {
        *place = cache->oldest, cache->keys[*place] = key, cache->oldest = (*place + 1) % (CACHE_BLOCKS / cores);
        read_block(&cache->reader, table, block);
        list_holds(&cache->reader, cache->holds[*place]);
    }
    return cache->holds[*place][side];
}

static bool holds_one_ply_on(Position p, int side);
static inline bool holds(Position p, int side) { /* By the word of any table, once the captures are played out. */
    if (jumpers(p)) return holds_one_ply_on(p, side);
    if (!steppers(p)) return side == OTHER;
    for (const Table *table = tables_of[material(p)]; table; table = table->sibling) {
        const u64 address = address_of(table, p);
        if (has(cached_holds(table, address >> 16, side), address % CELLS)) return true;
    }
    return false;
}
static bool holds_one_ply_on(Position p, int side) { /* The mover needs some move to hold, and the other side all. */
    Successors next;
    find_successors(p, &next);
    for (u32 i = 0; i < next.size; i++)
        if (holds(next.to[i], !side) == (side == MOVER)) return side == MOVER;
    return side == OTHER;
}

/* A shortcut for one column, whose positions differ only in the other side's placement. A step of the mover takes them
 * all to one row of one block, so it is tried for all at once. `doubt` has the rows in which the side is said to hold,
 * and is left with those in which this has not shown it. */
static void clear_doubts(const Reader *r, u32 column, int side, u32 doubt[8]) {
    const Placement own = r->strips[MOVER].placements[column];
    const Position alone = {own.men | own.kings, 0, own.kings};
    const Axis *rows = &r->table->axis[OTHER];
    for (int way = 0; way < 4; way++)
        EACH_BIT(steps, step(way < 2 ? alone.own : alone.kings, way) & ~alone.own) {
            const u32 to = steps & -steps, from = neighbour[lowest(to)][3 - way], runs = rows->strip / 32;
            const u32 *blocked = r->strips[OTHER].on[31 - lowest(to)];
            const Position after = moved(alone, from, to, 0);
            const Table *table = tables_of[rows->men + rows->kings + 256 * rows->kings + 16 * material(after)];
            if (!table) return;
            const Axis *down = &table->axis[OTHER];
            const u64 row = number_of(down, after.own, after.kings), line = row % down->strip * runs;
            const u64 block = r->block % rows->strips * down->strips + row / down->strip;
            u32 held[8];
            memcpy(held, cached_holds(table, block, !side) + line, 4 * runs);
            for (u32 i = 0; side == MOVER && i < runs; i++) doubt[i] &= ~held[i]; /* A blocked step is never held. */
            for (u32 i = 0; side == OTHER && i < runs; i++)
                EACH_BIT(rest, doubt[i] & ~blocked[i] & ~held[i]) { /* The step allows a capture, so play that out. */
                    const Position p = position_at(r, column, 32 * i + lowest(rest));
                    if (!holds(passed(moved(p, from, to, 0)), MOVER)) return;
                    held[i] |= rest & -rest;
                }
            memcpy(cached_holds(table, block, !side) + line, held, 4 * runs); /* Other steps meet the same captures. */
        }
    if (side == OTHER) memset(doubt, 0, 32);
}

static void check_block(const Reader *r) {
    u32 width = r->table->axis[MOVER].strip, said[2][RUNS], positions = 0;
    list_holds(r, said);
    for (int side = MOVER; side <= OTHER; side++) {
        u32 doubts[256][8] = {0}; /* For each column, a set of rows. */
        for (u32 run = 0; run < r->runs; run++)
            EACH_BIT(rest, said[side][run]) put(doubts[(32 * run + lowest(rest)) & (width - 1)], 32 * run / width);
        for (u32 column = 0; column < width; column++) {
            if (memcmp(doubts[column], (u32[8]){0}, 32)) clear_doubts(r, column, side, doubts[column]);
            for (u32 i = 0; i < 8; i++)
                EACH_BIT(rest, doubts[column][i]) {
                    const Position p = position_at(r, column, 32 * i + lowest(rest));
                    REQUIRE(holds_one_ply_on(p, side), "%s says that %s holds in %s, but the tables one ply on do not, "
                            "or are missing", r->table->name, side == MOVER ? "Black" : "White", fen(p));
                }
        }
    }
    for (u32 run = 0; run < RUNS; run++) positions += count(said[MOVER][run] | said[OTHER][run]);
    positions_checked += positions;
}

/* A share is taken from each stretch, in one piece, and along a strip of rows: such blocks lead to the same blocks. */
static void check_stretch(Reader *r, Table *table, u64 first, u64 end) {
    if (!cache) cache = large_zeros(sizeof *cache + CACHE_BLOCKS / cores * sizeof *cache->holds);
    const u64 left_out = MIN((u64)((1 - share) * (double)(end - first)), end - first - 1);
    const u64 skipped = mix(first + table->material) % (left_out + 1), across = table->axis[MOVER].strips;
    for (u64 i = first + skipped; i < end - left_out + skipped; i++) {
        read_block(r, table, i % across * table->axis[OTHER].strips + i / across);
        check_block(r), table->sum += block_digest(r);
    }
    blocks_checked += end - first - left_out;
}

static void check_tables(void) {
    static Crew crew;
    DIR *folder = opendir(directory);
    u64 blocks = 0;
    for (const struct dirent *file; folder && (file = readdir(folder));) {
        const char *end = strrchr(file->d_name, '.');
        if (end && (!strcmp(end, ".table") || !strcmp(end, ".holds"))) blocks += open_table(file->d_name)->blocks;
    }
    REQUIRE(table_count && !closedir(folder), "no tables are found in %s", directory);
    start_crew(&crew, check_stretch, STRETCH), await_crew(&crew);
    if (blocks_checked == blocks) compare_digests();
    printf("checked %" PRIu64 " positions in %" PRIu64 " of the %" PRIu64 " blocks of %u tables (%s)\n",
           (u64)positions_checked, (u64)blocks_checked, blocks, table_count, RULE_NAMES[rules]);
    puts(blocks_checked == blocks ? "every hold in these tables is proved" : "no fault, but a share is not a proof");
}

/* ---- 6. Certificates: docs/certificate-format.md ----------------------------------------------------------------- */
enum { HOLD, WIN }; /* Goals. */
static const struct { const char *name; int goal; bool by[2]; } CLAIMS[] = { /* Which sides must reach the goal. */
    {"win ", WIN, {true, false}}, {"loss ", WIN, {false, true}}, {"at-least-draw ", HOLD, {true, false}},
    {"at-most-draw ", HOLD, {false, true}}, {"draw ", HOLD, {true, true}}};
typedef struct { u32 claim; Position position; const char *text; } Root;
typedef struct {
    const char *path, *data, *at, *end, *afters; /* `at` goes through the lines and then the code. */
    char checksum[65];
    u32 after_count, table_count, root_count, bits;
    Table **tables;
    Root *roots;
    u64 counted, noted;
    bool walked, visible; /* Visible: it is the one being walked, or that one rests on it. */
} Certificate;
static Certificate *certificates, *current;
static u32 certificate_count;

/* All files note their positions in one hash table, whole. A note counts only while its file is visible, so nothing is
 * copied. The table is in shards that grow apart, so that it is never in memory twice. */
typedef struct { Position position; unsigned file : 30, goal : 1, unfinished : 1; } Note; /* Empty if `own` is 0. */
typedef struct { Note *notes; u64 size, used; } Shard;
static Shard shards[64];
static inline u64 hash_of(Position p) { return mix((p.own | (u64)p.other << 32) + p.kings * 0x9E3779B97F4A7C15); }
static inline Note *home_of(u64 key) { return shards[key % 64].notes + ((key >> 32) * shards[key % 64].size >> 32); }

static inline Note *find_note(Position p, int goal) { /* The position's note, or else the empty place for one. */
    const Shard *shard = &shards[hash_of(p) % 64];
    Note *note = home_of(hash_of(p));
    while (note->position.own && !(same(note->position, p) && note->goal == goal && certificates[note->file].visible))
        if (++note == shard->notes + shard->size) note = shard->notes;
    return note;
}
static void grow_shard(Shard *shard) {
    const Shard old = *shard;
    REQUIRE((shard->size += old.size / 3 + 256) >> 32 == 0, "too many positions are noted");
    shard->notes = large_zeros(shard->size * sizeof(Note));
    for (u64 i = 0; i < old.size; i++) /* No note has the goal -1, so each finds an empty place. */
        if (old.notes[i].position.own) *find_note(old.notes[i].position, -1) = old.notes[i];
    if (old.size) munmap(old.notes, old.size * sizeof(Note));
}
static void add_note(Position p, int goal) {
    Shard *shard = &shards[hash_of(p) % 64];
    if (++shard->used > shard->size / 4 * 3) grow_shard(shard);
    *find_note(p, goal) = (Note){p, (unsigned)(current - certificates), (unsigned)goal, goal == WIN};
}

/* Leaves are gathered by table, each as its address, the goal and the prover's side. A crew looks up one batch while
 * the walk gathers the next. The first batches are small, so that a false certificate fails soon. */
static Crew leaf_crew;
static u64 batch_size, batch_limit = 1 << 13;

static void look_up_leaves(Reader *r, Table *table, u64 first, u64 end) {
    const size_t size = table->looked_up.size;
    if (!size) return;
    u32 width = table->axis[MOVER].strip, said[2][RUNS];
    u64 *leaves = table->looked_up.items, *spare = allocated(malloc(size * sizeof *spare));
    for (int shift = 0; (end - first - 1) >> shift; shift += 8) { /* A radix sort by block. */
        size_t starts[257] = {0};
        for (size_t i = 0; i < size; i++) starts[(leaves[i] >> 18 >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++) starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < size; i++) spare[starts[leaves[i] >> 18 >> shift & 255]++] = leaves[i];
        memcpy(leaves, spare, size * sizeof *spare);
    }
    for (size_t i = 0; i < size; i++) {
        const u32 cell = (leaves[i] >> 2) % CELLS;
        const int goal = leaves[i] >> 1 & 1, side = leaves[i] & 1;
        if (!i || leaves[i] >> 18 != r->block) read_block(r, table, leaves[i] >> 18), list_holds(r, said);
        REQUIRE(has(said[side], cell) && !(goal == WIN && has(said[!side], cell)), /* Only a loser does not hold. */
                "a leaf fails: %s does not say that %s %s in %s", table->name, side == MOVER ? "Black" : "White",
                goal == WIN ? "wins" : "holds", fen(position_at(r, cell % width, cell / width)));
    }
    free(leaves), free(spare);
}
static void send_batch(void) {
    await_crew(&leaf_crew);
    for (u32 i = 0; i < table_count; i++) tables[i]->looked_up = tables[i]->gathered, tables[i]->gathered = (Leaves){0};
    start_crew(&leaf_crew, look_up_leaves, (u64)1 << 40);
    batch_size = 0, batch_limit = MIN(16 * batch_limit, 1 << 25);
}
static void add_leaf(Table *table, Position p, int goal, int side) {
    Leaves *leaves = &table->gathered;
    leaves->items = extended(leaves->items, leaves->size, sizeof *leaves->items);
    leaves->items[leaves->size++] = address_of(table, p) << 2 | (u64)(2 * goal + side);
    if (++batch_size == batch_limit) send_batch();
}

typedef struct { u64 range, value; int16_t *weights; u32 last[64], earlier[64], pieces[64]; } Model; /* And coder. */
typedef struct { int16_t *weights[4]; } Option;
static Model model;
static u32 near_square[32];
static void take_byte(void) {
    REQUIRE(current->at < current->end, "%s: the code ends too soon", current->path);
    model.range <<= 8, model.value = model.value << 8 | (u8)*current->at++;
}
static inline int16_t *weight(u32 a, u32 b, u32 c, u32 d) {
    int16_t *found = &model.weights[mix(mix(a | (u64)b << 32) + (c | (u64)d << 32)) >> (64 - current->bits)];
    __builtin_prefetch(found);
    return found;
}

static inline u32 read_option(const Option *options, u32 size, int slots) {
    int scores[MOST_MOVES], best = INT32_MIN;
    u32 shares[MOST_MOVES], total = 0, taken = 0;
    for (u32 i = 0; i < size; i++) {
        scores[i] = 0;
        for (int slot = 0; slot < slots; slot++) scores[i] += *options[i].weights[slot];
        if (scores[i] > best) best = scores[i];
    }
    for (u32 i = 0; i < size; i++) {
        const u32 behind = (u32)(best - scores[i]);
        total += shares[i] = 1 + ((512 - behind % 256) * 128 >> MIN(behind / 256, 31));
    }
    const u64 unit = model.range / total;
    while (taken < size && model.value >= unit * shares[taken]) model.value -= unit * shares[taken++];
    REQUIRE(taken < size, "%s: the code names no option", current->path);
    model.range = unit * shares[taken];
    while (model.range >> 40 == 0) take_byte();
    for (u32 i = 0; i < size; i++) {
        const int change = i == taken ? (int)(128 * (total - shares[i]) / total) : -(int)(128 * shares[i] / total);
        for (int slot = 0; change && slot < slots; slot++) {
            const int sum = *options[i].weights[slot] + change;
            *options[i].weights[slot] = (int16_t)(sum > 8191 ? 8191 : sum < -8191 ? -8191 : sum);
        }
    }
    return taken;
}

static bool read_mark(u32 pieces, bool captured) {
    return read_option((Option[]){{{weight(pieces, 4, 0, captured)}}, {{weight(pieces, 4, 1, captured)}}}, 2, 1);
}
static u32 kind_of_capture(Position p) {
    Successors next;
    find_successors(p, &next);
    u32 kind = 0;
    for (u32 i = 0; i < next.size; i++) {
        const u32 each = 2 * MIN(count(p.other) - count(next.to[i].own), 3) + !jumpers(next.to[i]);
        if (each > kind) kind = each;
    }
    return kind + (next.size > 1 ? 8 : 0);
}

static u32 read_choice(Position p, u32 pieces, const Successors *next, u32 ply) {
    Option options[MOST_MOVES];
    u32 moves[MOST_MOVES], kinds[MOST_MOVES]; /* The kind of a capture is never 0. */
    for (u32 i = 0; i < next->size; i++) /* The notes are on their way from memory during the second loop. */
        if (!(kinds[i] = jumpers(next->to[i]))) __builtin_prefetch(home_of(hash_of(next->to[i])));
    for (u32 i = 0; i < next->size; i++) {
        u32 near = 0;
        EACH_BIT(rest, moves[i] = p.own ^ turn(next->to[i].other)) near |= near_square[lowest(rest)];
        options[i].weights[3] = weight(p.own & near, p.other & near, moves[i], p.kings & near);
        if (kinds[i]) kinds[i] = kind_of_capture(next->to[i]);
    }
    for (u32 i = 0; i < next->size; i++) {
        const u32 move = moves[i], kind = kinds[i] ? kinds[i] : find_note(next->to[i], HOLD)->position.own ? 16 : 0;
        const u32 familiar = (move == model.last[ply]) + 2u * (move == model.earlier[ply]) +
                             4u * (move == model.last[(ply + 2) % 64]) + 8u * (p.own == model.pieces[ply]);
        options[i].weights[0] = weight(pieces, 1, 0, kind);
        options[i].weights[1] = weight(pieces, 2, move, kind);
        options[i].weights[2] = weight(familiar, 3, 0, kind);
    }
    const u32 choice = read_option(options, next->size, 4);
    if (moves[choice] != model.last[ply]) model.earlier[ply] = model.last[ply], model.last[ply] = moves[choice];
    model.pieces[ply] = p.own;
    return choice;
}

/* The walk keeps its own stack of visits to make, since a line may be millions of plies long. */
typedef struct { Position position; u8 ply, prover; bool after_capture, returning; } Visit; /* The ply is modulo 64. */
static Visit *stack;
static Table *named[2][MATERIALS]; /* The full tables of the current file, and its partial ones. */
static u64 stack_size, counted, noted;
static void push(Visit visit) { stack = extended(stack, stack_size, sizeof *stack), stack[stack_size++] = visit; }
static void walk(Position root, int prover, int goal) {
    Successors next;
    for (push((Visit){.position = root, .prover = (u8)prover}); stack_size;) {
        const Visit visit = stack[--stack_size];
        const Position p = visit.position;
        const bool proving = visit.prover == MOVER, attacking = proving == (goal == WIN), quiet = !jumpers(p);
        const u32 pieces = material(p), own = pieces % 16, other = pieces / 16 % 16;
        const Note *note;
        if (visit.returning) {
            find_note(p, WIN)->unfinished = false;
        } else if (!other || (quiet && !steppers(p))) { /* Step 1: the mover has won, or has lost. */
            REQUIRE(proving == !other, "%s: the prover has lost in %s", current->path, fen(p));
        } else if (quiet && named[0][pieces]) {
            add_leaf(named[0][pieces], p, goal, visit.prover);
        } else if (quiet && attacking && (note = find_note(p, goal))->position.own) { /* Step 2. */
            REQUIRE(!note->unfinished, "%s: a win goes round for ever through %s", current->path, fen(p));
        } else if (goal == HOLD && quiet && (proving ? own > other : other > own) && named[1][pieces] &&
                   read_mark(pieces, visit.after_capture)) { /* Step 3. */
            add_leaf(named[1][pieces], p, HOLD, visit.prover);
        } else { /* Steps 4 and 5. The successors go on the stack in reverse, above the return from this visit. */
            REQUIRE(++counted <= current->counted, "%s: the walk counts more positions than it says", current->path);
            if (quiet && attacking) add_note(p, goal), noted++;
            if (quiet && attacking && goal == WIN) push((Visit){.position = p, .returning = true});
            find_successors(p, &next);
            if (proving && next.size > 1) next.to[0] = next.to[read_choice(p, pieces, &next, visit.ply)], next.size = 1;
            while (next.size) push((Visit){next.to[--next.size], (visit.ply + 1) % 64, !visit.prover, !quiet, false});
        }
    }
}

static Certificate *earlier(const Certificate *c, u32 index) {
    const char *checksum = c->afters + index * (sizeof "after " + 64) + strlen("after ");
    u32 i = 0;
    while (i < certificate_count && memcmp(certificates[i].checksum, checksum, 64)) i++;
    REQUIRE(i < certificate_count, "%s rests on a certificate that is not given: %.64s", c->path, checksum);
    return &certificates[i];
}
static void make_visible(Certificate *c) {
    if (c->visible) return;
    c->visible = true;
    for (u32 i = 0; i < c->after_count; i++) make_visible(earlier(c, i));
}

/* Walks a file, after those that it rests on. Files cannot rest on each other in a ring, or the depth would show it. */
static void walk_certificate(Certificate *c, u32 depth) {
    REQUIRE(depth < certificate_count, "%s rests on itself", c->path);
    if (c->walked) return;
    for (u32 i = 0; i < c->after_count; i++) walk_certificate(earlier(c, i), depth + 1);
    for (u32 i = 0; i < certificate_count; i++) certificates[i].visible = false;
    make_visible(current = c);
    for (u32 i = 0; i < c->table_count; i++) {
        Table *table = c->tables[i], **place = &named[table->partial][table->material];
        REQUIRE(!*place, "%s names two tables for the slice of %s", c->path, table->name);
        *place = table;
    }
    model = (Model){.range = 1, .weights = large_zeros(sizeof(int16_t) << c->bits)};
    while (model.range >> 48 == 0) take_byte();
    counted = noted = 0;
    for (const Root *root = c->roots; root < c->roots + c->root_count; root++)
        for (int side = MOVER; side <= OTHER; side++)
            if (CLAIMS[root->claim].by[side]) walk(root->position, side, CLAIMS[root->claim].goal);
    REQUIRE(counted == c->counted && noted == c->noted, "%s: the walk's counts are not those that it says", c->path);
    REQUIRE(c->at == c->end, "%s: some of the code is left over", c->path);
    memset(named, 0, sizeof named), munmap(model.weights, sizeof(int16_t) << c->bits), c->walked = true;
}

/* Reading the lines. A zero byte takes the checksum's place, so nothing here can run past the end. */
#define WELL_FORMED(condition) REQUIRE(condition, "%s is malformed near byte %td", c->path, c->at - c->data)
static bool take(Certificate *c, const char *text) {
    return !strncmp(c->at, text, strlen(text)) && (c->at += strlen(text));
}
static const char *take_word(Certificate *c, const char *letters, long shortest, long longest, const char *then) {
    const char *word = c->at;
    c->at += strspn(word, letters);
    WELL_FORMED(c->at - word >= shortest && c->at - word <= longest && take(c, then));
    return word;
}
static u64 take_number(Certificate *c, u64 least, u64 most, const char *then) {
    const u64 number = strtoull(take_word(c, "0123456789", 1, 18, then), NULL, 10);
    WELL_FORMED(number >= least && number <= most);
    return number;
}
static Root take_root(Certificate *c) {
    Root root = {.text = c->at};
    while (!take(c, CLAIMS[root.claim].name)) WELL_FORMED(++root.claim < sizeof CLAIMS / sizeof *CLAIMS);
    const bool black_moves = take(c, "B");
    WELL_FORMED(black_moves || take(c, "W"));
    Position board = {0}; /* As Black sees it. */
    for (int side = OTHER; side >= MOVER; side--) {
        WELL_FORMED(take(c, side == OTHER ? ":W" : ":B"));
        for (bool more = *c->at != ':' && *c->at != '\n'; more; more = take(c, ",")) {
            const bool king = take(c, "K");
            const u32 square = 1u << (take_number(c, 1, 32, "") - 1);
            WELL_FORMED(!(square & (board.own | board.other)));
            *(side == OTHER ? &board.other : &board.own) |= square, board.kings |= king ? square : 0;
        }
    }
    WELL_FORMED(take(c, "\n") && (board.own | board.other) && count(board.own) <= 12 && count(board.other) <= 12);
    WELL_FORMED(!(((board.own & KING_ROW) | (board.other & turn(KING_ROW))) & ~board.kings));
    root.position = black_moves ? board : passed(board);
    return root;
}

static void load_certificate(Certificate *c, const char *path) {
    FILE *file = fopen(c->path = path, "rb");
    struct stat status;
    REQUIRE(file && !fstat(fileno(file), &status), "cannot open %s: %s", path, strerror(errno));
    REQUIRE(S_ISREG(status.st_mode), "%s is not a file; a certificate in parts needs `crownhead check`", path);
    const size_t size = (size_t)status.st_size;
    u8 *bytes = allocated(malloc(size + 1)), hash[32];
    REQUIRE(size > 32 && fread(bytes, 1, size, file) == size && !fclose(file), "%s is cut short or unreadable", path);
    sha256(bytes, size - 32, hash);
    REQUIRE(!memcmp(hash, bytes + size - 32, 32), "%s is damaged, or no certificate: its checksum fails", path);
    for (int i = 0; i < 32; i++) sprintf(c->checksum + 2 * i, "%02x", hash[i]);
    bytes[size - 32] = 0, c->data = c->at = (char *)bytes, c->end = c->data + size - 32;
    WELL_FORMED(take(c, "crownhead certificate "));
    REQUIRE(take(c, "3\n"), "%s is not of version 3; other versions need `crownhead check`", path);
    const bool english = take(c, "rules english\n");
    WELL_FORMED(english || take(c, "rules crown-and-continue\n"));
    adopt_rules(english ? ENGLISH : CROWN_AND_CONTINUE, path);
    for (c->afters = c->at; take(c, "after "); c->after_count++) take_word(c, "0123456789abcdef", 64, 64, "\n");
    while (take(c, "table ")) {
        const char *word = take_word(c, "0123456789mk-@", 1, 24, " ");
        char name[32];
        sprintf(name, "%.*s.%s", (int)(c->at - word - 1), word, word[strcspn(word, "@ ")] == '@' ? "holds" : "table");
        const u64 digest = strtoull(take_word(c, "0123456789abcdef", 16, 16, "\n"), NULL, 16);
        c->tables = extended(c->tables, c->table_count, sizeof *c->tables);
        REQUIRE((c->tables[c->table_count++] = open_table(name))->digest == digest, "%s needs another %s", path, name);
    }
    for (; take(c, "root "); c->root_count++)
        c->roots = extended(c->roots, c->root_count, sizeof *c->roots), c->roots[c->root_count] = take_root(c);
    WELL_FORMED(c->root_count && take(c, "walk "));
    c->counted = take_number(c, 0, (u64)1 << 40, " "), c->noted = take_number(c, 0, (u64)1 << 40, " ");
    c->bits = (u32)take_number(c, 10, 24, "\n");
    WELL_FORMED(c->at - c->data <= 1 << 20);
}

static void check_certificates(char **paths) {
    static Crew digest_crew;
    certificates = allocated(calloc(certificate_count, sizeof *certificates));
    for (u32 i = 0; i < certificate_count; i++) load_certificate(&certificates[i], paths[i]);
    for (u32 i = 0; i < certificate_count; i++) make_visible(&certificates[i]); /* A missing file shows at once. */
    for (int i = 0; i < 64; i++) grow_shard(&shards[i]);
    start_crew(&digest_crew, add_digests, STRETCH);
    for (u32 i = 0; i < certificate_count; i++) walk_certificate(&certificates[i], 0);
    send_batch(), await_crew(&leaf_crew), await_crew(&digest_crew), compare_digests();
    bool wins = false;
    for (const Certificate *c = certificates; c < certificates + certificate_count; c++) {
        printf("%s: %" PRIu64 " positions (%s)\n", c->path, c->counted, RULE_NAMES[rules]);
        for (const Root *root = c->roots; root < c->roots + c->root_count; root++) {
            printf("proved %.*s\n", (int)strcspn(root->text, "\n"), root->text);
            wins |= CLAIMS[root->claim].goal == WIN;
        }
    }
    printf("the leaves rest on %u tables, whose holds --tables checks\n", table_count);
    if (wins) puts("wins are trusted to the tables: --tables does not check them");
}

static int file_of(int square) { return 2 * (square % 4) + 1 - square / 4 % 2; }
int main(int argc, char **argv) {
    const bool of_tables = argc > 1 && !strcmp(argv[1], "--tables");
    char *junk = "";
    if (of_tables && argc == 4) share = strtod(argv[3], &junk);
    if (argc < 3 || (of_tables && argc > 4) || *junk || !(share > 0 && share <= 1)) {
        fputs("usage: check TABLES CERTIFICATE...\n       check --tables TABLES [SHARE, such as 0.01]\n", stderr);
        return 2;
    }
    for (u32 byte = 0; byte < 256; byte++) {
        for (u32 bit = 0, crc = byte; bit < 8; bit++) crc_of_byte[byte] = crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        EACH_BIT(rest, byte) nth_of_byte[byte][count(byte ^ rest)] = (u8)lowest(rest);
    }
    for (int n = 0; n <= 32; n++)
        for (int k = 0; k <= 12; k++) binomial[n][k] = !k ? 1 : !n ? 0 : binomial[n - 1][k - 1] + binomial[n - 1][k];
    for (int a = 0; a < 32; a++) {
        for (int way = 0; way < 4; way++) neighbour[a][way] = step(1u << a, way);
        for (int b = 0; b < 32; b++)
            near_square[a] |= (u32)(abs(a / 4 - b / 4) <= 2 && abs(file_of(a) - file_of(b)) <= 2) << b;
    }
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    cores = online < 1 ? 1 : (u32)MIN(online, MOST_THREADS);
    directory = argv[of_tables ? 2 : 1], certificate_count = (u32)argc - 2;
    if (of_tables) check_tables();
    else check_certificates(argv + 2);
    return fflush(stdout) ? 1 : 0;
}
