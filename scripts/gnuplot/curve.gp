# The output of `vegrad curve`: each part's norm against the lag. A lone part stands beside ρ^lag and the upper bound.
# Where the CSV has a column `verdict`, that gives the colours, and markers tell the parts apart.
# A batch is drawn as its median, in a band from the 10th to the 90th percentile. The line is thin and dashed
# where fewer than half of the sequences are left.
#
#     gnuplot -c curve.gp curve.csv curve.png [TITLE [BLOCK [SEQUENCES]]]

data = ARG1; figure = ARG2
needs = "part sequence lag log10_norm log10_radius_power log10_bound"
load ARG0[:strlen(ARG0) - strlen("curve.gp")]."style.gp"
block = ARGC >= 4 ? ARG4 : "output"

# gnuplot cuts a quoted name at a comma, so two may look alike. A part also begins where the sequences start again.
restarts(dummy) = column("lag") == 0 && column("sequence") == first_sequence
is_new_part(dummy) = column(0) == 0 || strcol("part") ne previous || restarts(0) \
                     ? (previous = strcol("part"), first_sequence = column("sequence"), 1) : 0

previous = ""; parts = 0
stats data using (parts = parts + is_new_part(0), finite(column("log10_norm"))) nooutput
lowest = STATS_min; spread = larger(STATS_max - lowest, 1)
stats data using "lag" nooutput
last_lag = larger(int(STATS_max), 1)

# At most 2000 lags are drawn. Each has a slot for each part.
stride = (last_lag + 1999) / 2000; slots = (last_lag + stride - 1) / stride + 1
is_drawn(lag) = lag % stride == 0 || lag == last_lag
lag_of(i) = smaller((int(i) - 1) % slots * stride, last_lag)
array Name[parts]; array Row[parts]; array Verdict[parts]
array Count[parts * slots]; array Radius[parts * slots]; array Bound[parts * slots]
array Low[parts * slots]; array Below[parts * slots]; array Above[parts * slots]; array High[parts * slots]
do for [i = 1:parts * slots] { Count[i] = 0; Radius[i] = Bound[i] = Low[i] = Below[i] = Above[i] = High[i] = NaN }

# gnuplot sorts only by x. So x is the slot plus a fraction that grows with the norm, and is least for a norm of zero.
fraction(y) = y >= lowest ? 0.1 + 0.8 * (y - lowest) / spread : 0.01
norm_at(x) = x - floor(x) < 0.05 ? NaN : lowest + (x - floor(x) - 0.1) / 0.8 * spread
enter(i, bound) = (Count[i] = Count[i] + 1, Radius[i] = number("log10_radius_power"), \
                   Bound[i] = Bound[i] > bound || bound != bound ? Bound[i] : bound, i + fraction(column("log10_norm")))
sort_key(lag) = is_drawn(lag) && strcol("log10_norm") ne "" \
                ? enter((part - 1) * slots + (lag + stride - 1) / stride + 1, number("log10_bound")) : 0
part = 0
set format x "%.17g"; set format y "%.0f"; set xrange [-1:*]; set yrange [0:*]
set table $sorted
plot data using (is_new_part(0) ? (part = part + 1, Name[part] = previous, Row[part] = int($0), \
                                   Verdict[part] = has_verdicts ? strcol("verdict") : "", 0) : 0, \
                 sort_key(int(column("lag")))):(1) \
     smooth frequency
unset table; set autoscale

# With no separator, gnuplot gives the whole of a quoted name, and otherwise the whole line, which has more commas.
commas(text) = sum [i = 1:strlen(text)] (text[i:i] eq ",")
is_whole_line(text) = commas(text) >= 5
set datafile separator "\001"
do for [p = 1:(parts > 1 ? parts : 0)] {
    stats data every ::Row[p]::Row[p] using (Name[p] = is_whole_line(strcol(1)) ? Name[p] : strcol(1), 0) nooutput
}
unset datafile separator; set datafile nocolumnheaders

# Equal norms come as one row, with their number.
holds(rank) = seen <= rank && rank < seen + equal
rank_at(i, y) = (seen = i == slot ? seen : 0, slot = i, edge = (Count[i] - 1) / 10, \
                 Low[i] = holds(edge) ? y : Low[i], High[i] = holds(Count[i] - 1 - edge) ? y : High[i], \
                 Below[i] = holds((Count[i] - 1) / 2) ? y : Below[i], Above[i] = holds(Count[i] / 2) ? y : Above[i], \
                 seen = seen + equal)
slot = 0; seen = 0
stats $sorted using (equal = $2, $1 >= 1 ? rank_at(floor($1), norm_at($1)) : 0) nooutput
median(i) = (Below[i] + Above[i]) / 2

# The axis fits the measurement. It gives a little more to ρ^lag and the bound, which may then run off it.
low = high = far_low = far_high = 0
extend_far(y) = y == y ? (far_low = smaller(far_low, y), far_high = larger(far_high, y)) : 0
stats Count using (extend(Low[$1]), extend(median($1)), extend(High[$1]), \
                   extend_far(Radius[$1]), extend_far(Bound[$1]), 0) nooutput
reach = parts > 1 ? 0 : larger(0.12 * (high - low), 1)
low = floor(larger(smaller(low, far_low), low - reach) + 1e-6)
high = ceil(smaller(larger(high, far_high), high + reach) - 1e-6)
if (high - low < 2) { low = low - (low > -1); high = high + (high < 1) }

sequences = ARGC >= 5 ? ARG5 + 0 : Count[1]
has_radius = sum [i = 0:parts - 1] (Radius[i * slots + 1] == 0)
is_zero_from(i) = Count[i] && median(i) != median(i) && (i - 1) % slots && median(i - 1) == median(i - 1)
is_few(i) = 2 * Count[i] < Count[int(i) - (int(i) - 1) % slots]
has_band(i) = !is_few(i) && High[i] == High[i]
has_few = sum [i = 1:parts * slots] (Count[i] && is_few(i))
has_zero = sum [i = 1:parts * slots] is_zero_from(i)

numerator = block eq "input" ? "y" : block eq "state" ? "s" : block eq "c" ? "c" : "h"
denominator = block eq "input" ? "x" : block eq "h" || block eq "c" ? block : "s"
if (ARGC >= 3) { set title ARG3 noenhanced }
set xlabel in_terminal ? "lag" : "lag T − k (steps back)"
if (!in_terminal) { set ylabel "‖∂".numerator."_T / ∂".denominator."_k‖_2" }
set xrange [0:last_lag]; set format x "%.0f"; set xtics decade_step(last_lag)
set yrange [low:high]; set format y power_format; set ytics decade_step(high - low)
if (exists("narrow")) { eval key_below } else { set key outside right top }

# The CSV has an apostrophe before a name that a spreadsheet would take for a formula.
shortened(name) = strlen(name) > 32 ? "…".name[strlen(name) - 30:] : name[1:1] eq "'" ? name[2:] : name
measured(p) = parts > 1 ? shortened(Name[p]) : sequences > 1 ? "median" : "measured"
if (sequences > 1 && exists("narrow")) { set xlabel sprintf("lag (steps back), in %d sequences", sequences) }
if (sequences > 1 && !exists("narrow")) { set key title sprintf("%d sequences", sequences) }
of_part(p, y) = (int($1) - 1) / slots == p - 1 ? y : NaN
shade(p) = has_verdicts ? verdict_colour(Verdict[p]) : colour(p)
bands = sequences > 1 && !in_terminal ? parts : 0
references = has_radius && parts == 1
if (parts > 16 && !in_terminal) { set key font ",9" spacing 1 }

# Markers are staggered, so that two curves that coincide still show both.
gap = larger(slots / 5, 1)
has_marker(p, i) = in_terminal || ((int(i) - 1) % slots + gap * p / parts) % gap == 0
marks = in_terminal ? "pointtype letter(p)" : "linetype p linewidth 1.5 pointsize 1.4 linecolor rgb shade(p)"
entry = in_terminal ? "points" : "linespoints"
lines = in_terminal && parts > 1 ? 0 : parts

plot for [p = 1:bands] Count using (lag_of($1)):(has_band($1) ? of_part(p, larger(Low[$1], low)) : NaN):(High[$1]) \
         with filledcurves linecolor rgb shade(p) notitle, \
     for [p = 1:references] Count using (lag_of($1)):(Bound[$1]) \
         with lines linetype 4 dashtype (2, 5) linewidth 2 linecolor rgb grey title "upper bound", \
     for [p = 1:references] Count using (lag_of($1)):(Radius[$1]) with lines linetype 2 dashtype (9, 6) linewidth 2 \
         linecolor rgb black title (in_terminal ? "radius^lag" : "ρ^{lag}"), \
     for [p = 1:lines] Count using (lag_of($1)):(is_few($1) ? NaN : of_part(p, median($1))) \
         with lines linetype 1 linecolor rgb shade(p) title (parts > 1 ? "" : measured(p)) noenhanced, \
     for [p = 1:(has_few ? lines : 0)] Count using (lag_of($1)):(is_few($1) ? of_part(p, median($1)) : NaN) \
         with lines linetype 3 linewidth 1.2 dashtype (4, 4) linecolor rgb grey title (p > 1 ? "" : "under half left"), \
     for [p = 1:(parts > 1 ? parts : 0)] Count using (lag_of($1)):(has_marker(p, $1) ? of_part(p, median($1)) : NaN) \
         with points @marks notitle, \
     for [p = 1:(parts > 1 ? parts : 0)] keyentry with @entry @marks title measured(p) noenhanced, \
     for [p = 1:(has_zero > 0)] Count using (lag_of($1)):(is_zero_from(int($1)) ? low : NaN) \
         with points pointtype 11 pointsize 2.5 linecolor rgb black title "exactly 0", \
     for [p = 1:(bands > 0)] keyentry with filledcurves linecolor rgb (parts > 1 ? grey : shade(1)) title "middle 80%"
