# The figure of `vegrad gradient`, from its table for one sequence, or from medians with a column `window`.
#
#     gnuplot -c gradient.gp gradient.csv gradient.png [TITLE [TARGET [SEQUENCES]]]

data = ARG1; figure = ARG2; heading = ARGC >= 3 ? ARG3 : ""
needs = "part lag log10_hidden log10_state log10_input log10_worst_case"
folder = ARG0[:strlen(ARG0) - strlen("gradient.gp")]
starts_panel(dummy) = column("lag") == 0
label(dummy) = strcol("part")
load folder."panels.gp"
figure_height = panels > 1 ? 60 + 440 * panels : 620
load folder."style.gp"

target = ARGC >= 4 ? ARG4 : "L"
has_medians = ARGC >= 5
slope(of) = in_terminal ? "d".target[1:1]."/d".of : "‖∂".target." / ∂".of."_k‖"
if (exists("narrow")) { eval key_below } else { set key outside right top }
set xlabel in_terminal ? "lag" : "lag T − k (steps back)"
if (has_medians && ARG5 + 0 > 1) {
    if (exists("narrow")) { set xlabel "lag (steps back); medians of ".ARG5 } else { set key title "median of ".ARG5 }
}
if (panels > 1 && !in_terminal) { set multiplot layout panels, 1 title heading noenhanced }
do for [p = 1:panels] {
    low = 1e308; high = -1e308; lags = window = has_input = has_state = 0
    set autoscale
    stats data every ::First[p]::Last[p] using (lags = column("lag"), window = has_medians ? column("window") : 0, \
        has_input = has_input || number("log10_input") == number("log10_input"), \
        has_state = has_state || strcol("log10_state") ne strcol("log10_hidden"), \
        extend(number("log10_hidden")) + extend(number("log10_input")) + extend(number("log10_worst_case"))) nooutput
    if (low > high) { low = high = 0 }
    low = floor(low); high = larger(ceil(high), low + 1)
    set title (panels > 1 ? Label[p] : heading) noenhanced
    set xrange [0:larger(lags, 1)]; set xtics decade_step(lags)
    set yrange [low:high]; set format y power_format; set ytics decade_step(high - low)
    plot data every ::First[p]::Last[p] using "lag":(number("log10_worst_case")) \
             with lines linetype 4 linecolor rgb grey dashtype (12, 8) linewidth 2 title "worst case", \
         for [i = 1:has_state] data every ::First[p]::Last[p] using "lag":(number("log10_state")) \
             with lines linetype 3 linewidth 2 title slope("s"), \
         data every ::First[p]::Last[p] using "lag":(number("log10_hidden")) with lines linetype 1 title slope("h"), \
         for [i = 1:has_input] data every ::First[p]::Last[p] using "lag":(number("log10_input")) \
             with lines linetype 2 title slope("x"), \
         for [i = 1:(window > 0)] data every ::0::1 using (window):($0 > 0 ? high : low) \
             with lines linetype 5 linecolor rgb black dashtype (3, 9) linewidth 2 title sprintf("window: %d", window)
}
unset multiplot
