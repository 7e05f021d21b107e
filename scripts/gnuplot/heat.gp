# The heat maps of `vegrad map` and `vegrad spectrum --pseudospectra`. The data has the columns label, x, y and value:
# whole grids, row by row, each with a label on its first line only.
#
#     gnuplot -c heat.gp grids.csv grids.png TITLE norms BLOCK | saturation | gates | pseudospectra SPECTRUM.csv

data = ARG1; figure = ARG2; heading = ARGC >= 3 ? ARG3 : ""; kind = ARG4
needs = "label x y value"
folder = ARG0[:strlen(ARG0) - strlen("heat.gp")]
starts_panel(dummy) = strcol("label") ne ""
label(dummy) = strcol("label")
load folder."panels.gp"
square = kind eq "norms" || kind eq "pseudospectra"
across = panels == 1 || exists("narrow") ? 1 : square && panels == 3 ? 3 : square && panels > 4 ? 4 : panels > 12 ? 3 : 2
crowding = panels > 1 ? 1.8 : 1
down = (panels + across - 1) / across
figure_width = across > 1 ? 500 * across : square ? 820 : 1000
figure_height = panels > 1 ? 60 + (square ? 420 : 290) * down : 660
load folder."style.gp"

if (kind eq "norms") {
    of = ARG5 eq "state" ? "s" : ARG5 eq "c" ? "c" : ARG5 eq "input" ? "y" : "h"
    meaning = "‖∂".of."_t / ∂".(ARG5 eq "h" || ARG5 eq "c" ? ARG5 : ARG5 eq "input" ? "x" : "s")."_k‖_2"
    if (ARG5 eq "input") { meaning = meaning.", over its row’s largest" }
    set xlabel "earlier step k"; set ylabel "step t"
} else { if (kind eq "pseudospectra") {
    meaning = "σ_{min}(zI − A)"; set xlabel "Re z"; set ylabel "Im z"
    spectrum = as_file(ARG5)
} else {
    meaning = kind eq "gates" ? "value" : panels > 1 ? "relative slope" : "slope, as a share of the steepest"
    set xlabel "step t"; set ylabel "unit"
} }
if (square && !in_terminal) { set size ratio -1 }
if (kind ne "gates") { set format cb power_format }
unset key; unset grid; set style fill solid 1; set cblabel meaning
if (exists("narrow")) { set rmargin at screen 0.74 }
if (panels > 1 && !in_terminal) {
    if (square) { set multiplot layout down, across title heading noenhanced }
    if (!square) { set multiplot layout down, across columnsfirst title heading noenhanced }
}

# An exact zero takes the lowest colour, which a map of norms keeps for it alone.
shade(dummy) = column("value") == column("value") ? larger(column("value"), low) : NaN
characters = ".:-=+*#%@"
character(v) = v != v ? "" : (i = 1 + int(8.99 * (smaller(v, high) - low) / (high - low)), characters[i:i])

do for [p = 1:panels] {
    low = 1e308; high = -1e308; columns = has_zero = 0
    set autoscale; unset cbtics; set cbtics nomirror out scale 0.6 textcolor rgb black
    stats data every ::First[p]::Last[p] using ($0 > 0 ? 0 : (left = column("x"), bottom = column("y")), \
        right = column("x"), top = column("y"), columns = columns + (top == bottom), \
        has_zero = has_zero || strcol("value") eq "-inf", extend(number("value"))) nooutput
    lines = (Last[p] - First[p] + 1) / columns
    if (low > high) { low = high = 0 }
    if (kind eq "gates") { high = larger(larger(high, -low), 1); low = low < 0 ? -high : 0; set cbtics tic_step(high) }
    if (kind eq "saturation") { low = larger(smaller(low, -2), -8); high = 0 }
    if (kind ne "gates") {
        low = floor(low + 1e-9); high = larger(ceil(high - 1e-9), low + 1)
        set cbtics decade_step(crowding * (high - low))
    }
    if (kind eq "norms" && has_zero) {
        unit = decade_step(crowding * (high - low)); low = unit * (floor(1.0 * low / unit) - 1)
        set cbtics low + unit, unit; set cbtics add ("0" low)
    }
    if (kind eq "pseudospectra") { set palette maxcolors (high - low) * (high - low > 8 ? 1 : high - low > 5 ? 2 : 4) }
    set cbrange [low:high]
    half_x = (right - left) / (columns - 1.0) / 2; half_y = (top - bottom) / (lines - 1.0) / 2
    set xrange [left - half_x:right + half_x]; set yrange [bottom - half_y:top + half_y]
    set xtics decade_step(crowding * (right - left)); set ytics decade_step(crowding * (top - bottom))
    if (kind eq "pseudospectra") { set xtics tic_step(right); set ytics tic_step(right) }
    set title (panels > 1 ? Label[p] : heading) noenhanced
    if (in_terminal) {
        unset ylabel
        scale_end(v) = kind eq "gates" ? sprintf("%g", v) : sprintf("1e%.0f", v)
        set title sprintf("%s: %s from %s to %s", Label[p], characters, \
                          kind eq "norms" && has_zero ? "0" : scale_end(low), scale_end(high))
        plot data every ::First[p]::Last[p] using "x":"y":(character(shade(0))) with labels
    } else { if (kind eq "pseudospectra") {
        seen = 0
        plot data every ::First[p]::Last[p] using "x":"y":(shade(0)) with image, \
             [a = 0:6.4] "+" using (cos(a)):(sin(a)) with lines linecolor rgb amber linewidth 2, \
             spectrum using (seen = seen + (column("index") == 1), seen == p ? number("real") : NaN) \
                 :(number("imaginary")) with points pointtype 7 pointsize 0.45 linewidth 1 linecolor rgb "white"
    } else {
        plot data every ::First[p]::Last[p] using "x":"y":(shade(0)) with image
    } }
}
unset multiplot
