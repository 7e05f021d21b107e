# The eigenvalues beside the curves. A .gif has a frame for each radius.
series_column = "radius"; panels = 2; frame_delay = 25
data = ARG1; figure = ARG2; folder = ARG0[:strlen(ARG0) - strlen("06_spectral_radius.gp")]
needs = "radius lag log10_norm real imaginary verdict log10_radius_power"
load folder."experiment.gp"

stats data using "lag":(number("log10_norm")) nooutput
T = STATS_max_x; low = STATS_min_y; high = STATS_max_y; marker_gap = ceil(T / 5)
stats data using "radius" nooutput
reach = 1.12 * larger(STATS_max, 1)
stats data using (abs(number("log10_norm") - number("log10_radius_power"))) nooutput
finding = rule_finding(STATS_max)
count = words(series); animated = ending eq ".gif"
circle = in_terminal ? "with dots" : "with lines linewidth 1.5 linecolor rgb black"
dotted = in_terminal ? marked : "with points linetype (animated ? 1 : i)"
if (animated) { marked = "with lines linetype 1" }

# The GIF terminal can shape no Bengali and has no ∂, so the animation is labelled in symbols, for both languages.
do for [frame = 1:(animated ? count : 1)] {
    first = animated ? frame : 1; last = animated ? frame : count
    if (animated) { finding = sprintf("ρ = %.3f", real(word(series, frame))) }
    eval begin_panels
    if (!in_terminal) { set origin 0, 0; set size 0.38, 0.94; set size ratio -1 }
    set title animated ? "λ(W_{hh})" : tr("eigenvalues, and the unit circle")
    set xlabel animated ? "Re λ" : tr("real part"); set ylabel animated ? "Im λ" : tr("imaginary part")
    eval plain_y
    set xrange [-reach:reach]; set yrange [-reach:reach]
    unset key
    if (in_terminal) { set size ratio -1; set xtics 1 }
    plot sample [a = 0:6.4] "+" using (cos(a)):(sin(a)) @circle, \
         for [i = last:first:-1] data using (of_series(i, "real")):"imaginary" @dotted linecolor rgb tint(i)

    if (!in_terminal) { set origin 0.38, 0; set size 0.62, 0.94 }
    set size noratio; set xtics autofreq
    set title animated || in_terminal ? " " : tr("measured, and the rule (thin)")
    set xlabel animated ? "T - k" : lag_label; set ylabel animated ? "|dh(T) / dh(k)|" : norm_of("h")
    set xrange [0:T]
    eval decades_y
    if (!animated) { set key outside right center invert }
    plot for [i = first:(in_terminal ? 0 : last)] data using "lag":(of_series(i, "log10_radius_power")) \
             with lines linewidth 1 linecolor rgb tint(i) notitle, \
         for [i = first:last] data using "lag":(of_series(i, "log10_norm")) @marked linecolor rgb tint(i) \
             title with_verdict("ρ = ".word(series, i), i)
    unset multiplot
}
