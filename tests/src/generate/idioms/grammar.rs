//! The source of every idiom, with near misses among its alternatives.
//!
//! `<< a | b >>` is one of the two. `$name` is the rule of that name, drawn anew each time; `$Name` is drawn once for
//! the program. [The inputs](super::inputs) say what the arguments are.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::Style;
use crate::generate::percent;

/// The variables that statements may use: how each starts, and how it is used after the loop.
const VARIABLES: &[(&str, &str, &str)] = &[
    ("sum", "$T sum = << 0 | 5 | x[50] >>;", "out[0] = sum;"),
    ("top", "$T top = << x[51] | x[0] | 0 >>;", "out[1] = top;"),
    ("found", "$I found = << 0 | -1 | k >>;", "out[2] = found;"),
    ("used", "$I used = << 0 | 0 | 0 | 1 | first >>;", "out[3] = used;"),
    ("at", "$T* at = << a | a | a + 1 >>;", "$T**(out)[4] = at;"),
    ("before", "$T before = x[52];", "out[5] = before;"),
    ("older", "$T older = x[53];", "out[6] = older;"),
    ("second", "$I second = << 0 | first | n >>;", "out[7] = second;"),
    ("real", "double real = << 0 | 3 >>;", "double*(out)[8] = real;"),
    ("short", "float short = 1;", "float*(out)[18] = short;"),
    ("kept", "$T kept = c[0];", "out[10] = kept;"),
    ("account", "double* account = double*(out) + 20; account[0] = 2;", ""),
    ("work", "$T work[12]; memcpy(work, x + 70, 12 * $Size);", "out[12] = work[<< 0 | 1 | 3 | 5 >>];"),
    ("plane", "$T plane[80]; memcpy(plane, x, 80 * $Size);", "out[13] = plane[<< 0 | 5 | 9 >>];"),
    ("t", "$T t[4]; memcpy(t, x + 60, 4 * $Size);", "out[11] = t[<< 0 | 1 >>];"),
];

const RULES: &[(&str, &str)] = &[
    // A loop that is entered again finds what it left in memory.
    ("program", "<< $kernel | $kernel | $kernel | $kernel | $kernel | $kernel | for ($I r = 0; r < 2; r += 1) { $kernel } >>"),
    (
        "kernel",
        "<< $distances | $distances | $distances | $steps | $steps | $reloads | $reloads | $reloads | $bases | $orders
          | $orders | $exits | $exits | $searches | $searches | $positions | $rotated | $wrapping | $idioms | $idioms | $idioms | $idioms | $cursors | $blocks | $scratches | $workspaces | $workspaces | $planes | $planes | $histograms | $vouched
          | $nests | $nests | $mixture | $mixture | $mixture | << $promised | $promised | $promised | $promised | $large >> >>",
    ),
    // Parts.
    ("for", "<< $up | $up | $up | $up | $up | $up | $up | for ($I i = n - 1; i >= 0; i -= 1) >>"),
    ("up", "for ($I i = << 0 | 0 | 0 | 1 | first >>; << i < n | i < n | i < n | i <= n | i < 12 >>; i += 1)"),
    ("near", "<< + 1 | - 1 | + 1 | - 1 | + 2 | - 2 | + 3 | - 3 | + 4 | - 4 | - 7 | + 8 | - 9 >>"),
    ("offset", "<< | | | | $near | $near | + k | - k >>"),
    ("seldom", "<< | | | | | $near >>"),
    ("array", "<< a | a | b | b | c >>"),
    ("read", "<< $array[i $offset] | $array[i $offset] | b[i] | x[i] >>"),
    ("value", "<< $read +% 1 | $read ^ $read | $read *% 3 +% $T(i) | $read >>"),
    ("term", "<< x | x | b | a >>[i $seldom]"),
    ("small", "($term & 7)"),
    ("test", "<< ($term & 1) == 1 | ($term & 3) == 1 | $term > 0 | (x[i] & 7) == 2 >>"),
    ("map", "<< a[i] = b[i] +% 1; | a[i] +%= b[i]; | a[i] = x[i]; | a[i $offset] = $value; >>"),
    ("maybe", "<< | | $map >>"),
    // Accesses that move along together.
    (
        "distances",
        "<< $for a[i $offset] = $value;
          | $for a[i] = b[i] *% << 3 | c[i] >>;
          | $for a[i] = a[i << - k | + k | - k - 1 | - m | + n | - 2 * k >>] ^ 1;
          | $for { a[i] = $value; $array[i $offset] = $value; }
          | $for { $T v = a[i]; a[i] = b[i $seldom]; b[i $seldom] = v; }
          | $for a[$Stride * i $offset] = $array[<< $Stride | $Stride | 1 | 2 | -1 >> * i $offset] +% 1;
          | $for { a[2 * i] = b[2 * i << | + 1 >>]; a[2 * i + 1] = b[2 * i << | + 1 >>] +% 1; }
          | $for a[<< n - i | i >>] = b[<< n - i | i | k | 0 >>] +% 1;
          | $for if ($test) a[i $offset] = $value;
          | $for a[i] = << i8 | i16 | i64 >>*(<< a | b >>)[i $offset] +% 1;
          | $T* q = a + n << | - 1 | - 1 | + 1 >>; for ($T* p = a; p << u< | u< | u<= >> q << | | + 1 | + 2 >>; p += 1)
                { $T v = p[0]; p[0] = q[<< 0 | 0 | -1 >>]; q[0] = v; q -= << 1 | 1 | 2 >>; }
          | for ($I lo = 0; lo < n; lo += << m | step >>)
                for ($I j = lo + << 1 | 1 | 0 >>; j < << (lo + m min n) | (lo + m < n if? lo + m : n) | (lo + m + 1 min n) >>; j += 1) a[j] +%= a[j - 1];
          | $U* q = b; for ($T* p = a; p << != | < >> a + n; p += 1) { p[0] = q[<< 0 | 0 | 1 | k >>] +% 1; q += 1; } >>",
    ),
    ("Stride", "<< 2 | 2 | 3 | -1 >>"),
    // Steps, strides and first indices that are not constant.
    (
        "steps",
        "<< for ($I i = first; i < n; i += step) a[i] -%= << b[i] | x[i] | a[i $near] >>;
          | for ($I i = n; i > first; i -= step) $map
          | for ($I i = first; i < n; i += step) { a[i] +%= 1; second += 2; if (second > 30) break; }
          | $for a[i * step << | + first >>] = << a[i * step] +% 1 | b[i * step] | b[i] | a[i] | a[i * m] | a[i * step $near] >>;
          | $for { a[second] +%= << x[i] | b[i] | b[second] | a[second $near] >>; second += << step | step | m | 2 | i >>; }
          | $for { at[0] = << at[0] | b[i] | at[1] | at[-1] >> +% 1; at += step; }
          | for ($I i = first; i < n; i += 1) a[i < 0 ? i + << n | k | m >> : i] *%= 3;
          | for ($I i = first; i < n; i += 1) a[<< i max 0 | i min m | i / step | i & 7 | i8(i + 120) >>] +%= x[i];
          | $for a[i + m * step] = a[i << | + k * step >>] +% 1;
          | for ($I i = 0; i < n / step; i += 1) $map >>",
    ),
    // Bounds and bases that the loop loads.
    ("struct", "<< s | s | s | i8**(s)[4] | i8**(i8**(s)[4])[4] >>"),
    ("count", "$I*($struct)[0]"),
    ("width", "$I*($struct + 24)[0]"),
    ("base", "<< a | $T**($struct)[1] | $T**($struct)[1] >>"),
    ("optional", "i8**(s)[6]"),
    // Small numbers keep the run defined where they land on a bound.
    ("harmless", "<< i | i & 3 | 0 | 3 | 8 | x[i] & 15 | $U**($struct)[2][i $seldom] & 15 >>"),
    ("reloading", "for ($I i = << 0 | 0 | 1 >>; << i < $count | i < $count | i <= $count - 2 | i < n >>; i += 1)"),
    (
        "reloads",
        "<< $reloading $base[i $seldom] = $harmless;
          | $reloading $base[i $seldom] = $harmless;
          | $reloading { $base[i] = $harmless; $statement }
          | $reloading if ($test) $base[i] = $harmless;
          | $reloading if (<< flag != 0 | flag != 0 | x[i] == 77 | i > 0 | i >= m >>) $T**($optional)[1][i] = $harmless;
          | for ($I i = 0; i < n; i += 1) $T**($optional)[1][i] = << $harmless | $I*($optional)[0] >>;
          | $reloading { if (i >= << m | $width >>) << break | abort >>; $T**($optional)[1][i] = $harmless; }
          | $reloading { $base[i] = $harmless; if ($test) $I*(s)[0] << = n | -= 1 | = m >>; }
          | $reloading $base[i << * $I*(s + 40)[0] | + $width | + n / $I*(s + 40)[0] >>] = $harmless;
          | for ($I i = 0; i < $count; i += $I*(s + 40)[0]) $base[i] = $harmless;
          | $reloading for ($I j = 0; j < << $width | $I*($optional + 24)[0] >>; j += 1)
                << $base | $T**($optional)[1] >>[<< i * m + j | i * $width + j | i * 8 + j | j >>] = $harmless;
          | for ($I j = 0; j < m; j += 1) $reloading $base[i << | + j | + j * n >>] = $harmless;
          | $reloading { i8 copy[56]; memcpy(copy, << s | $optional >>, << 56 | 48 >>);
                << | | | $T**(copy)[1] = a + k; | if ($test) memcpy(copy, i8**(s)[4], 16); | memcpy(copy + 8, s + 16, 8); >>
                $T**(copy)[1][i << | * $I*(copy + 40)[0] >>] = $harmless; }
          | $up { i8**(s)[i + 6 + 8 * flag] = i8**(s)[4]; $T**($optional)[1][i] = $harmless; }
          | $I*(g)[1] = n; $T* p = flag != 0 ? a : g + (k & 7); for ($I i = 0; i < $I*(g)[1]; i += 1) p[i] = $harmless;
          | $I*(g)[2] = m; for ($I i = 0; i < $I*(g)[2]; i += 1) g[i + (k & 15)] = $harmless; >>",
    ),
    // What an optimizer makes of those: each iteration reloads for the next, and the first may start with another value.
    ("spoil", "<< | | | a[0] = 3; | $I*(s)[0] = m; | $T**(s)[1] = a + 1; >>"),
    (
        "rotated",
        "<< $T* p = << $T**(s)[1] | $T**(s)[1] | a | a + k >>; $spoil
                $reloading { p[i $seldom] = << $harmless | p[i $seldom] & 7 >>; p = $T**($struct)[<< 1 | 1 | 1 | 2 >>]; }
          | $I limit = << $count | $count | n | m >>; $spoil
                for ($I i = 0; i < limit; i += 1) { $base[i] = $harmless; limit = $count; }
          | $I limit = << $count | $count | n | m >>; $T* p = << $T**(s)[1] | a + k >>; $spoil
                for ($I i = 0; i < limit; i += 1) if ($test) { p[i] = $harmless; limit = $count; p = $T**(s)[1]; }
          | $I shift = << $width | m | k >>; $up { a[i + shift] = $harmless; shift = $width; }
          | $T seen = << c[0] | c[0] | x[0] >>; $up { << | seen = c[0]; >> a[i] = seen +% 1; seen = c[0]; } >>",
    ),
    // Counters that may come to the end of their type.
    ("below", "<< < | <= | u< | u<= | != >>"),
    (
        "wrapping",
        "<< for (i8 i = << 100 | 105 >>; i << < | <= >> i8(n + 109); i +%= << 1 | 2 | 3 | 5 >>) $map
          | for (i8 i = i8(n + 90); i << <= i8(n + 114) | < i8(n + 115) >>; i +%= 3) a[i] +%= << 1 | b[i] >>;
          | for (i8 i = -25; i << u< | u<= >> i8(n - 19); i +%= << 1 | 2 | 3 | 5 >>) a[zext(i)] = << a | b >>[zext(i) $offset] +% 1;
          | for ($I i = 0; i $below n; i +%= << 1 | 1 | 2 | step >>) a[zext(i)] = << a | b >>[zext(i +% << 0 | 1 | k >>)] +% 1;
          | for (i8 i = i8(k); i != i8(k + n); i +%= 1) a[<< i | zext(i) >>] = << a | b >>[zext(i +% << 1 | -1 | 120 >>)];
          | for (i8 i = 0; << i | zext(i) >> < n; i +%= 1) $map >>",
    ),
    // A pointer that is one of a few.
    ("either", "<< ? | ? | if? >> << a | a | $T*(b) | x >> : << $T*(b) | $T*(c) | a $near | x >>"),
    (
        "bases",
        "<< $for { $T* p = $test $either; a[i] = p[i $seldom] *% 3; }
          | $for { $T* p = $test << ? | if? >> a : << $T*(b) | a $near >>; p[i $seldom] = $value; }
          | $T* p = flag != 0 $either; $for a[i $offset] = p[i] +% 1;
          | $T* p = a; $T* q = $T*(b); $for { p[i] = q[i $seldom] +% 1; $T* r = p; p = q; q = r; } >>",
    ),
    // Dependences that run backwards, and values of the lane before.
    ("link", "$array[i $offset] = $value;"),
    (
        "orders",
        "<< $for { a[i] = << x[i] | c[i] | b[i - 1] >> *% 2; b[i] = x[i] +% a[i << + 1 | + 1 | $near >>]; }
          | $for { b[i] = a[i << - 1 | $near >>] +% 1; a[i] = << x[i] | c[i] | b[i] | b[i + 1] >>; }
          | $for { a[i] = x[i]; a[i $near] = << i | x[i + 1] >>; }
          | $for if ($test) b[i] = a[i] *% 5; else a[i $near] = << x[i] | b[i $seldom] >> -% 7;
          | $for if ($test) a[i $near] = x[i]; else a[i] = $value;
          | $for { $link $link << | $link >> }
          | $for { if ($test) $link << | else $link >> $link }
          | $for { $delay } >>",
    ),
    (
        "delay",
        "<< $T v = $term; a[i] = v -% before; before = v;
          | a[i] = before; before = $read;
          | a[i] = older ^ before; older = before; before = $term;
          | a[i] = before; before = << before *% 3 | before ^ $term | i >>;
          | if ($test) before = $term; a[i] = before;
          | if (before > 0) a[i] = 1; before = $read;
          | before = x[before & 7]; >>",
    ),
    // A second exit.
    ("leave", "if (<< i >= k | i u>= k | i + first u>= n | i >= k || i >= m | step != 1 | i >= m | i + 1 > k | i == k | 2 * i >= n + m | second > 20 | flag == 0 | $test >>) $out"),
    ("Limit", "<< k | m | 12 >>"),
    ("out", "<< abort; | break; | { found = i; break; } >>"),
    (
        "exits",
        "<< $up { $leave $statement } | $up { $statement $leave } | $up { $map $leave $statement }
          | $up { $leave $leave $map second += 3; } | $up { if ($test) { $leave } $map }
          | for ($I i = 0; << i < n && i < $Limit | (i < n) & (i < $Limit) | i < n && flag != 0 | i < n || i < $Limit
                | i < n ? i < $Limit : i1(0) | i < n && $test >>; i += 1) { $statement } >>",
    ),
    // Loops that only read, until they find something.
    ("known", "<< g | g | d | d | local | b >>"),
    ("end", "<< 24 | 24 | 24 | 20 | 23 | 25 | 40 | n | (n min 24) | n + 12 >>"),
    ("Last", "<< 23 | 23 | 22 | 24 | n >>"),
    ("hit", "(<< $known[i] | $known[i] | $known[i $near] | $known[i] ^ $known[i] | g[d[i] & << 15 | 31 >>] >> & 7) == 3"),
    (
        "searches",
        "$T local[24]; memcpy(local, x, 24 * $Size);
         << for ($I i = << 0 | 0 | 1 | first >>; i < $end; i += << 1 | 1 | 1 | 2 >>) { << | | | | sum +%= $known[i]; | a[i] = 0; | g[i] = 0; >>
                if ($hit) { found = i; break; }
                << | | | | sum +%= $known[i]; | local[i] = 0; | if (100 / (g[i] & 7 ^ 3) == 20) break; >> }
          | for (found = 0; found < $end && ($known[found] & 7) != 3; found += 1) { }
          | for (found = 0; << (found < $end) & (($known[found] & 7) != 3) | ($known[found] & 7) != 3 && found < $end
                | found < $end || ($known[found] & 7) != 3 | (found < $end) or (($known[found] & 7) == 3) >>; found += 1) { }
          | for ($I i = 0; << i < n | i < 100 | i != -1 >>; i += 1) if (<< ($hit) or (i >= $Last) | i >= $Last || $hit | $hit || i == $Last
                | ($hit) & (i >= $Last) | ($hit) ? i1(1) : i >= $Last >>) { found = i; break; }
          | for ($I i = << 23 | 23 | 24 | n >>; i >= << 0 | 0 | -1 >>; i -= 1) if ($hit) { found = i; break; }
          | for ($I i = 0; i < n; i += 1) { if (i >= $end) $out if ($hit) break; found = i; } >>",
    ),
    // Scalars.
    ("idioms", "$for { $maybe $idiom << | | | $idiom >> $maybe }"),
    ("idiom", "<< $extreme | $extreme | $match | $match | $total | $total | $cell | $cell | $delay | $logical | $guarded >>"),
    (
        "logical",
        "<< found = $I(found != 0 << && | || >> $test); | found = $I($test << && | || >> found != 0);
          | found = $I(found << == | > >> 0 << && | || >> $test);
          | found = $I(found != 0 && (a[i $offset] & 1) == 0); << | a[i] = found; >>
          | found = << i | 2 * i + 1 | n - i >>; | sum +%= << $T(i) | $T(i *% i) | $T(second) >>; << | second += i; >> >>",
    ),
    // A temporary that is set and used under one condition, or under two that differ.
    (
        "guarded",
        "i1 chosen = $test; if (chosen) before = $term; << | $map >> if (<< chosen | chosen | $test >>) a[i] = before;",
    ),
    ("beats", "<< > | > | < | >= | <= | != >>"),
    (
        "extreme",
        "<< if ($Term $beats top) top = $Term;
          | if (top $beats $Term) top = << $Term | $Term | $term | $Term +% 1 >>;
          | $T v = $term; if (v $beats top) top = v;
          | $T v = $term; top = v $beats top ? v : top;
          | $T v = $term; if (v > top) { top = v; << found = i; | a[i] = 1; | sum +%= 1; >> }
          | $T v = $term; if (v > top) top = v; else << if (v < before) before = v; | top = top -% 1; | a[i] = v; >>
          | if ($test) { if ($Term > top) top = $Term; }
          | if ($Term > top) { $map top = $Term; }
          | if ($Term > top) top = $Term; if ($Term << < | > >> top) top = $Term;
          | << before = top; | a[i] = top; | >> top = top max $term;
          | double w = $small; if (w $beats real) real = w;
          | if ($Term $beats c[0]) c[0] = $Term; >>",
    ),
    ("Term", "$term"),
    // Where an extreme is. Small terms make ties.
    ("positions", "top = << top | 0 | 3 | 7 >>; $for { $T v = << $small | $small | $term >>; $position << | | | $statement >> }"),
    ("Beats", "<< > | > | < | >= | <= | u> | u<= >>"),
    ("note", "<< found = i; | found = i; | found = n - i; | found = x[i]; | found = i; before = $term; | found += 1; | found = 1; >>"),
    (
        "position",
        "<< if (v $Beats top) { top = v; $note }
          | if (top $Beats v) { $note top = v; }
          | if ($test) { if (v $Beats top) { top = v; $note } }
          | if (v $Beats top) { top = v; << if ($test) found = i; | found = i; a[i] = found; | found = top; >> }
          | if (v $Beats top) top = v; else found = i;
          | if (v $Beats top) { top = v; found = i; } << if ($test) found = 0; | a[i] = found; | if (v < 2) { top = v; found = i; } >>
          | i1 wins = v $Beats top; found = wins ? i : found; top = wins ? v : top;
          | found = << v $Beats top | top $Beats v >> ? i : found; top = top << max | min >> v;
          | top = top << max | min >> v; found = v << == | >= | > >> top ? i : found;
          | if (v $Beats top) found = i; if (v $beats top) top = v;
          | double w = v; if (w $beats real) { real = w; $note } >>",
    ),
    (
        "match",
        "<< if ($test) found = << 1 | 1 | m | i | i | $term >>;
          | found = $test ? << 1 | i | $I(x[i]) >> : found;
          | if ($test) found = i; else if ($test) found = << 0 | n - i >>;
          | if ($test) { found = i; before = $term; }
          | if (<< found < 0 | found != 1 >>) { if ($test) found = << i | 1 >>; }
          | if ($test) found = << i | 1 >>; a[i] = found;
          | found or= $I($test);
          | before = $value;
          | << if ($test) | >> c[<< 0 | k >>] = << i | $term >>; >>",
    ),
    ("combine", "<< +%= | +%= | +%= | -%= | ^= | *%= | or= | &= | max= | min= >>"),
    (
        "total",
        "<< sum $combine $term; | sum += $small; | if ($test) sum $combine $term; | sum $combine $term; sum $combine $term;
          | if ($test) sum +%= $term; else sum << -%= | = | ^= >> 1;
          | sum +%= $term; a[i] = sum;
          | real << += | += | -= | *= >> ($term & 1) + 1;
          | short += double($small) << | * 2 >>;
          | real += 2; a[i] = real > 9;
          | second += << 2 | step | i | m >>; a[i] = second; >>",
    ),
    ("Cell", "<< c[0] | c[0] | c[0] | c[k] | a[k] | a[-1] | g[3] | $T**(s)[1][k] >>"),
    (
        "cell",
        "<< $Cell $combine $term; | $Cell +%= $term; | if ($test) $Cell +%= << 1 | $term >>;
          | $Cell $combine $term; << $Cell | c[1] >> $combine $term;
          | $Cell +%= $term; << b[i] = $Cell; | before = $Cell; | if ($test) $Cell = 0; | i8*(c)[0] = 1; >>
          | $Cell = << $term -% $Cell | $Cell *% 2 +% $term | $Cell +% $Cell >>;
          | c[<< i & 1 | x[i] & 3 >>] +%= $term;
          | kept $combine $term; c[0] = kept;
          | if ($test) { kept +%= $term; c[0] = kept; }
          | kept +%= $term; << if ($test) c[0] = kept; | c[0] = kept +% 1; | c[i & 1] = kept; >>
          | if ($test) { kept +%= $term; c[0] = kept; } << else kept +%= 1; | else c[0] = kept; | if ($test) { kept +%= 2; c[0] = kept; } >>
          | if ($Term $beats kept) { kept = $Term; c[0] = kept; }
          | c[0] = kept; kept +%= $term;
          | account[0] << += | += | -= | = >> double($small); >>",
    ),
    // A position that advances on a condition.
    ("cursors", "$up { $cursor << | | | $statement >> }"),
    ("gain", "<< 1 | 1 | 1 | 1 | 1 | 2 | 0 | -1 | step | (x[i] & 3) | (x[i] & 3) - 1 | (used & 1) + 1 >>"),
    (
        "cursor",
        "<< if ($test) { a[used] = << x | b | a | a >>[i $seldom]; used += $gain; }
          | if ($test) { used += $gain; a[used] = $term; }
          | if ($test) { at[0] = $term; at += << 1 | 1 | 1 | 2 | -1 | step >>; }
          | if ($test) { a[i] = << b | x | a >>[used]; used += $gain; }
          | a[used] = $term; used += << $I($test) | $gain >>;
          | if ($test) { a[used] = $term; a[used + 1] = i; used += << 2 | 2 | 1 >>; }
          | if ($test) { a[used] = << a[used - 1] | a[used] | a[used + 1] >> +% 1; used += 1; }
          | if (<< used < m | (a[used] & 1) == 0 | a[used - 1] != x[i] >>) { a[used] = x[i]; used += 1; }
          | if ($test) { a[used] = x[i]; used += 1; } else << { b[second] = x[i]; second += 1; } | used = 0; | a[used] = 0; >>
          | if ($test) used += 1; b[i] = used; >>",
    ),
    // Calls that are accesses.
    ("blocks", "$for { $block << | | $statement >> }"),
    ("length", "<< $Row | $Row | $Row | 1 | 3 | m >> * $Size"),
    ("Row", "<< 1 | 2 | 2 | 4 | m >>"),
    (
        "block",
        "<< memset(a + i * $Row, << 0 | i >>, $length);
          | << memcpy | memmove >>(a + i * $Row $seldom, << $T*(b) | $T*(b) | x >> + i * $Row, $length);
          | memmove(a + i * $Row, a + (i << $near | + k >>) * $Row, $length);
          | fill(a + i * $Row $seldom, i, << $Row | $Row | 3 >>);
          | accrue(a + i * $Row, << a + (i $near) * $Row | $T*(b) + i * $Row | x >>, << $Row | $Row | 3 >>);
          | memset(a + i * $Row, i, $length); b[i] = a[i * $Row $offset]; >>",
    ),
    // Memory that each iteration writes before it reads.
    ("scratches", "$for { << | $T t[4]; >> $scratch }"),
    (
        "scratch",
        "<< t[0] = $term; t[1] = $term; a[i] = t[<< 0 | 1 | 2 | x[i] & 1 | x[i] & 3 >>] +% t[1];
          | if ($test) t[0] = $term; << else t[0] = 1; | >> a[i] = t[0];
          | if ($test) { t[1] = $term; a[i] = t[1]; }
          | a[i] = t[0]; t[0] = $term;
          | memcpy(t, $T*(b) + 4 * i, << 4 | 4 | 2 >> * $Size); a[i] = t[<< 0 | 3 | x[i] & 3 >>];
          | memset(t, 0, 4 * $Size); t[x[i] & 3] = i; memcpy(a + 4 * i, t, 4 * $Size);
          | for ($I j = 0; j < << 4 | 4 | 3 | (m min 4) >>; j += 1) t[j] = x[i + j];
            for ($I j = 0; j < << 4 | (m min 4) >>; j += 1) a[i] +%= t[<< j | 3 - j >>];
          | c[0] = $term; a[i] = c[0] +% 1; >>",
    ),
    // An array that each iteration fills, or all but fills, before it reads it.
    ("Work", "<< work | work | work | c | g >>"),
    ("Extent", "<< m | m | 4 | (i min 5) | (x[i] & 3) >>"),
    ("extent", "<< $Extent | $Extent | $Extent | $Extent | $Extent + 1 | $Extent - 1 | 4 >>"),
    (
        "sweeping",
        "<< for ($I j = << 0 | 0 | 1 >>; j << < | < | <= >> $extent; j += << 1 | 1 | 1 | 1 | 2 >>)
          | for ($I j = 0; j < $Extent; j += 1) | for ($I j = $extent - 1; j >= 0; j -= 1) >>",
    ),
    (
        "fill",
        "<< $sweeping $Work[j << | | | + 1 >>] = x[i + j];
          | $sweeping $Work[j] = x[i + j];
          | $sweeping if (x[i + j] > 0) $Work[j] = i; << else $Work[j] = 1; | else $Work[j + 1] = 1; | >>
          | << $Work[0] = x[i]; | >> $sweeping $Work[j + 1] = $Work[j << | | + 1 | + 2 >>] +% x[i + j];
          | fill($Work << | | + 1 >>, i, $extent);
          | memset($Work, i, << $Extent | 4 | 8 >> * $Size);
          | $sweeping { $Work[2 * j] = i; << $Work[2 * j + 1] = x[i]; | >> }
          | $sweeping { $Work[j] = x[i + j]; if (<< x[j] > 0 | j >= k >>) break; }
          | if (<< flag != 0 | $test >>) { $sweeping $Work[j] = x[i + j]; } >>",
    ),
    (
        "drain",
        "<< $sweeping a[i] +%= $Work[j << | | | + 1 | + 6 >>];
          | $sweeping a[i * 8 + j] = $Work[<< j | j | $Extent - 1 - j | j + 1 | 2 * j >>];
          | accrue(a + i * 8, $Work << | | + 1 >>, $extent);
          | a[i] = $Work[<< 0 | 1 | 7 | m | x[i] & 3 >>];
          | if (<< flag != 0 | $test >>) { $sweeping sum +%= $Work[j]; } >>",
    ),
    ("workspaces", "$for { << | | | | $drain | $leave >> $fill << | | | $fill | $leave >> $drain }"),
    // The same in rows that a bound may exceed. Each inner loop loads its bound anew.
    ("Columns", "<< m | $I*(s + 24)[0] | $I*(s + 24)[0] >>"),
    ("columns", "<< $Columns | $Columns | $Columns | $Columns | $Columns + 1 | $I*(s + 40)[0] | $width >>"),
    ("Below", "<< < | < | <= >>"),
    ("plane_loops", "for ($I j = 0; j < << 3 | 3 | 3 | 2 >>; j += 1) for ($I l = << 0 | 0 | 0 | 1 >>; l $Below $columns; l += 1)"),
    ("Cell", "<< 4 * j + l | 4 * j + l | 8 * j + l | j + 4 * l | 8 - 4 * j + l >>"),
    (
        "planes",
        "$for { << | | | if ($test) | if (flag != 0) >> $plane_loops plane[$Cell] = x[i + j] +% $T(l);
            << | | | | $I*(s + 24)[0] = << k & 7 | i & 3 >>; | $map >>
            $plane_loops sum +%= plane[$Cell << | | | | + 1 | + 4 >>]; }",
    ),
    // An array of reductions.
    ("bin", "<< x[i] & 3 | x[i] & 7 | i & 3 | b[i] & 3 | 0 >>"),
    (
        "histograms",
        "$for { << | | if ($test) >> $Work[$bin] $combine << 1 | $term >>;
            << | | | $Work[$bin] $combine 1; | a[i] = $Work[$bin]; | $Work[$bin] = $Work[$bin] +% 1; | $sweeping $Work[j] +%= x[i + j];
             | $T*(i8*($Work) + 1)[$bin] +%= 1; | $leave >> }",
    ),
    // What only the user can vouch for, and is true here: `indices` all differ, and the rows of `table` are apart.
    ("index", "indices[<< i | i | i | i | i + 1 | i / 2 | i & 3 >>] << | | | | | + 1 | & 7 | / 2 | + i | * k >>"),
    ("line", "table[<< i | i | i | i | i + 1 | i / 2 | 0 >>]"),
    (
        "vouched",
        "<< $I indices[32]; for ($I j = 0; j < 32; j += 1) indices[j] = j * 5 & 31;
                $up << a[$index] = x[i]; | a[$index] = a[$index] +% 1; | $inner a[($index) * << 8 | 2 >> + j] +%= x[j];
                    | i64*(a + ($index))[0] +%= 1; >>
          | $T* table[24]; for ($I j = 0; j < 24; j += 1) table[j] = $T*(out + 64 + 16 * j);
                $up $inner $line[j] = $line[j << | | + 1 | - 1 >>] +% x[j]; >>",
    ),
    // Two loops deep.
    ("inner", "for ($I j = << 0 | 0 | 1 >>; j < << m | m | m | 4 | (i min 5) >>; j += 1)"),
    ("Pitch", "<< 8 | 8 | 8 | 16 | m | m | k >>"),
    ("shift", "<< | | + 1 | - 1 | - 1 | + 2 | - 2 | - 3 | - 4 >>"),
    ("grid", "<< (i $shift) * $Pitch + j $shift | (i $shift) * $Pitch + j $shift | i * $Pitch + j | j * 32 + i $shift >>"),
    (
        "nests",
        "<< $up $inner a[i * $Pitch + j] = << a | a | b >>[$grid] +% 1;
          | $up $inner a[$grid] = a[$grid] ^ << x[j] | a[$grid] | b[j] >>;
          | $up { << | b[i] = a[i * $Pitch $shift]; | c[i] = c[i $near]; >> $inner a[$grid] = a[$grid] +% << 1 | c[i $shift] >>;
                << | c[i $shift] = a[i * $Pitch $shift]; >> }
          | $up { $T row = 0; $inner row +%= b[$grid] *% << x[j] | a[j] >>; a[i $seldom] = row; }
          | $up $inner << sum +%= b[$grid]; | a[j] +%= b[$grid]; | a[i] +%= b[$grid]; | c[0] +%= b[$grid];
                | if (x[i + j] > top) top = x[i + j]; | if ((x[i + j] & 7) == 1) found = << i | j >>;
                | { a[second] = x[j]; second += 1; } | if (x[i + j] > 0) { a[used] = j; used += 1; } >>
          | for ($I j = 0; j < m; j += 1) $for a[i + j * << n | step | k | 1 >>] = << b[i] | a[i] | b[i + j] | a[i + j * n + k] >> +% 1;
          | $up { $statement $inner b[i * $Pitch + j] = << j | a[i] >>; } >>",
    ),
    // Several at once.
    ("statement", "<< $map | $map | $link | $idiom | $idiom | $cursor | $block >>"),
    ("piece", "<< $statement | $statement | if ($test) { $statement } | $leave | $scratch | $T v = $small; $position >>"),
    ("mixture", "<< $for | $for | $for | $reloading | for ($I j = 0; j < m; j += 1) $for >> { $statement $piece << | $piece >> }"),
    ("promised", "simd $up << a[i] = b[i $offset] +% 1; | a[i] = a[i << + k | $near >>] +% 1; | a[i * step + (x[i] & 1)] = b[i]; >>"),
    // More than 160 accesses.
    ("large", "for ($I j = 0; j < 2; j += 1) << { $sweeps $sweeps $sweeps } | $up { $rows $rows $rows $rows $rows $rows } >>"),
    ("sweeps", "$sweep $sweep $sweep $sweep $sweep $sweep $sweep"),
    ("sweep", "for ($I i = 0; i < n; i += 1) { a[i] +%= b[i $seldom] ^ c[i]; c[i] +%= b[i] ^ x[i]; }"),
    ("rows", "$row $row $row $row $row $row $row"),
    ("row", "a[i] +%= b[i << | | + 1 | + 2 >>] ^ c[i];"),
];

fn words_of(text: &'static str) -> impl Iterator<Item = &'static str> {
    let is_mark = |letter| "()[]{};,".contains(letter);
    let pieces = text.split_whitespace().flat_map(move |word| word.split_inclusive(is_mark));
    let halves = pieces.map(move |piece| piece.split_at(piece.trim_end_matches(is_mark).len()));
    halves.flat_map(<[_; 2]>::from).filter(|word| !word.is_empty())
}

struct Expander<'a> {
    rng: &'a mut Rng,
    /// What the rules that are drawn once have become.
    fixed: FxHashMap<&'static str, Vec<String>>,
}

impl Expander<'_> {
    fn text(&mut self, text: &'static str, out: &mut Vec<String>) {
        self.words(&words_of(text).collect::<Vec<_>>(), out);
    }

    fn words(&mut self, mut words: &[&'static str], out: &mut Vec<String>) {
        while let Some(&word) = words.split_off_first() {
            // Stars belong to the type before them.
            let stem = if word.starts_with(['$', '>']) { word.trim_end_matches('*') } else { word };
            if word == "<<" {
                let (chosen, rest) = self.choose(words);
                self.words(chosen, out);
                words = rest;
            } else if let Some(name) = stem.strip_prefix('$') {
                self.rule(name, out);
            } else if stem != ">>" {
                out.push(stem.into());
            }
            if let Some(last) = out.last_mut() {
                last.push_str(&word[stem.len()..]);
            }
        }
    }

    /// One of the alternatives that `words` start with, and the words from their `>>` on.
    fn choose<'w>(&mut self, words: &'w [&'static str]) -> (&'w [&'static str], &'w [&'static str]) {
        let mut depth = 0;
        let mut starts = vec![0];
        for (position, word) in words.iter().enumerate() {
            depth += i32::from(*word == "<<") - i32::from(word.starts_with(">>"));
            if depth < 0 || depth == 0 && *word == "|" {
                starts.push(position + 1);
            }
            if depth < 0 {
                let chosen = self.rng.u32(1..starts.len() as u32) as usize;
                return (&words[starts[chosen - 1]..starts[chosen] - 1], &words[position..]);
            }
        }
        unreachable!("a `<<` is not closed")
    }

    fn rule(&mut self, name: &'static str, out: &mut Vec<String>) {
        if let Some(words) = self.fixed.get(name) {
            return out.extend_from_slice(words);
        }
        let start = out.len();
        let rule = RULES.iter().find(|rule| rule.0 == name);
        self.text(rule.unwrap_or_else(|| panic!("there is no rule `{name}`")).1, out);
        if name.starts_with(char::is_uppercase) {
            self.fixed.insert(name, out[start..].to_vec());
        }
    }
}

/// The words of a program.
pub(super) fn draw(rng: &mut Rng, style: &Style) -> Vec<String> {
    let [t, u, _] = style.elements;
    let given = [
        ("I", style.index.to_string()),
        ("T", t.to_string()),
        ("U", u.to_string()),
        ("Size", super::size_of(t).to_string()),
    ];
    let mut expander = Expander { rng, fixed: given.into_iter().map(|(name, word)| (name, vec![word])).collect() };
    let mut program = Vec::new();
    let mut body = Vec::new();
    let mut uses = Vec::new();
    expander.rule("program", &mut body);
    for &(_, start, usage) in VARIABLES.iter().filter(|variable| body.iter().any(|word| word == variable.0)) {
        expander.text(start, &mut program);
        if percent(expander.rng, 75) {
            expander.text(usage, &mut uses);
        }
    }
    [program, body, uses].concat()
}
