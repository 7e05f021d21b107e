# The style of every figure. A script, here example.gp, begins:
#
#     data = ARG1; figure = ARG2
#     needs = "lag log10_norm"
#     load ARG0[:strlen(ARG0) - strlen("example.gp")]."style.gp"
#
# and is run as `gnuplot -c example.gp DATA.csv FIGURE`. FIGURE ends in .png, .svg, .pdf or .gif (animated: each plot
# is a frame). An ending alone writes to standard output, and - draws there with characters.
# `needs` lists the columns that the CSV must have; second_data and second_needs do the same for a second CSV.
# Before the load, a script may set figure_width and figure_height (pixels), terminal_rows, and frame_delay
# (hundredths of a second). With `gnuplot -e "language = 'bn'" -c ...`, each label in tr() is drawn in Bengali;
# with "narrow = 1", the figure fits a phone.
# Give users' text, such as ARG3 or a column's, `noenhanced`. Test ARGC before using an optional argument.

if (!exists("figure_width")) { figure_width = 1000 }
if (!exists("figure_height")) { figure_height = 620 }
if (exists("narrow")) { figure_width = 560; figure_height = int(0.9 * figure_height) }
if (!exists("terminal_rows")) { terminal_rows = 24 }
if (!exists("frame_delay")) { frame_delay = 12 }

if (exists("data") && data eq "") { exit error "give the CSV and the figure: gnuplot -c SCRIPT.gp DATA.csv FIGURE.pdf" }

set encoding utf8
ending = strlen(figure) >= 4 ? figure[strlen(figure) - 3:] : figure
in_terminal = figure eq "-" || figure eq ""

# Only the cairo terminals shape scripts such as Bengali; in SVG the viewer does.
tr(english) = english
if (exists("language") && language eq "bn" && !in_terminal && ending ne ".gif") {
    load ARG0[:strlen(ARG0) - strlen("style.gp")]."bengali.gp"
}

if (in_terminal) { set terminal dumb noenhanced nofeed size 79, terminal_rows }
if (ending eq ".png") { set terminal pngcairo enhanced font "Sans,14" size figure_width, figure_height }
if (ending eq ".svg") {
    set terminal svg enhanced dynamic font "sans-serif,18" background "white" size figure_width, figure_height
}
if (ending eq ".pdf") {
    set terminal pdfcairo enhanced font "Sans,19" size figure_width / 100.0 in, figure_height / 100.0 in
}
if (ending eq ".gif") {
    set terminal gif enhanced animate delay frame_delay loop 0 font "Sans,14" size figure_width, figure_height
}
if (!in_terminal && !strstrt(" .png .svg .pdf .gif ", " ".ending." ")) {
    exit error "name a .png, .svg, .pdf or .gif figure, or - for the terminal"
}

# gnuplot would run a name that begins with < or | as a command.
as_file(name) = name[1:1] eq "/" ? name : "./".name
if (exists("data")) { data = as_file(data) }

# `set output` empties the earlier figure, so first see that there is something to draw.
set datafile separator ","
set datafile nocolumnheaders
do for [nth_file = 1:exists("needs") + exists("second_needs")] {
    checked = nth_file == 1 ? data : as_file(second_data)
    undefine TOP_*
    stats checked using (0) every ::0::1 name "TOP" nooutput
    if (!exists("TOP_records")) { exit error "cannot read ".checked }
    do for [needed in (nth_file == 1 ? needs : second_needs)] {
        stats checked using (sum [nth = 1:TOP_columns] (strcol(nth) eq needed)) every ::0::0 name "NAMED" nooutput
        if (NAMED_sum == 0) { exit error checked." has no column ".needed.", so it is not the CSV that this script draws" }
    }
    if (nth_file == 1) {
        stats checked using (sum [nth = 1:TOP_columns] (strcol(nth) eq "verdict")) every ::0::0 name "NAMED" nooutput
        has_verdicts = NAMED_sum > 0
    }
    if (TOP_records < 2) { exit error checked." has no rows to draw" }
}
if (!in_terminal && figure ne ending) { set output as_file(figure) }

set datafile columnheaders

# These three mean a verdict, in every figure. They are Okabe and Ito's, and stay apart for colour-blind readers.
blue = "#0072B2"; green = "#009E73"; vermilion = "#D55E00"; black = "#222222"; grey = "#777777"
verdict_colour(name) = name eq "vanishing" ? blue : name eq "stable" ? green : name eq "exploding" ? vermilion : grey
rgb_of(name) = int("0x".name[2:] + 0) # for `linecolor rgb variable`

# Other series take these, as line types 1 to 8. After those, hues advance by the golden angle, and so never repeat.
violet = "#5E3C99"; amber = "#E69F00"; pink = "#CC79A7"; brown = "#7F4F24"
colours = violet." ".amber." ".pink." ".brown." #999933 #882255 ".black." ".grey
hue(i) = i * 0.381966 - floor(i * 0.381966)
colour(i) = i <= 8 ? word(colours, i) : sprintf("#%06X", hsv2rgb(hue(i), 0.35 + 0.15 * (i % 2), 0.5 + 0.15 * (i % 3)))
marker(i) = int(word("7 5 9 13 11 6 4 8 12 10 15 14 1 2 3", (i - 1) % 15 + 1))
do for [i = 1:64] { set linetype i linecolor rgb colour(i) linewidth 3 pointtype marker(i) pointsize 1.1 }
set linetype cycle 64
# In characters, series i is drawn with a letter of its own.
letter(i) = "abcdefghijklmnopqrstuvwxyz"[(i - 1) % 26 + 1:(i - 1) % 26 + 1]

# Viridis.
set palette defined (0 "#440154", 1 "#414487", 2 "#2A788E", 3 "#22A884", 4 "#7AD151", 5 "#FDE725")

set border 3 linecolor rgb "#444444" linewidth 1.2
set tics nomirror out scale 0.6 textcolor rgb black
set key Left reverse samplen 2.5 spacing 1.15
# gnuplot leaves no room between such a key and the axis's label.
key_below = in_terminal ? "set key below" : "set key below height 1"
point_scale = ending eq ".svg" ? 0.6 : 1 # multiplies a point's size, since SVG draws them larger
set style fill transparent solid 0.22 noborder
if (in_terminal) { set tics scale 0 } else { set grid linetype 1 linecolor rgb "#E4E4E4" linewidth 1 }

# For an axis that holds log10 of its quantity, since gnuplot cannot hold 1e-4576:
#     set format y power_format; set ytics decade_step(high - low)
power_format = in_terminal ? "1e%.0f" : "10^{%.0f}"
round_step(x, unit) = unit * (x <= unit ? 1 : x <= 2 * unit ? 2 : x <= 5 * unit ? 5 : 10)
decade_step(span) = span <= 8 ? 1 : round_step(span / 8.0, 10.0 ** floor(log10(span / 8.0)))

# `stats` and autoscaling count infinities; they skip NaN.
is_finite(x) = abs(x) < 1e308
finite(x) = is_finite(x) ? x : NaN
# A column's value, or NaN for an empty cell or an infinity.
number(name) = strcol(name) eq "" || strcol(name) eq "nan" ? NaN : finite(column(name))
larger(a, b) = a > b ? a : b
smaller(a, b) = a < b ? a : b
# Widens the variables low and high to hold y.
extend(y) = (y == y ? (low = smaller(low, y), high = larger(high, y)) : 0, 0)
