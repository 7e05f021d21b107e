# The output of `vegrad lyapunov --singular-values`: the product's leading singular values, and its effective rank.
#
#     gnuplot -c singular_values.gp values.csv values.png [TITLE]

data = ARG1; figure = ARG2; heading = ARGC >= 3 ? ARG3 : ""
needs = "part lag index log10_singular_value effective_rank"
folder = ARG0[:strlen(ARG0) - strlen("singular_values.gp")]
starts_panel(dummy) = column("lag") == 0 && column("index") == 1
label(dummy) = strcol("part")
load folder."panels.gp"
stacked = exists("narrow") ? 2 : 1; key_font = stacked > 1 ? ",18" : ",12"
figure_height = 60 + 440 * panels * stacked
load folder."style.gp"

if (in_terminal) { set title heading noenhanced }
if (!in_terminal) { set multiplot layout panels * stacked, 2 / stacked title heading noenhanced }
set xlabel "lag"; set key bottom left font key_font maxrows (stacked > 1 ? 3 : 99) samplen (stacked > 1 ? 1 : 2.5)
do for [p = 1:panels] {
    low = high = count = lags = rank = 0
    set autoscale
    stats data every ::First[p]::Last[p] using (count = larger(count, int(column("index"))), lags = column("lag"), \
        rank = larger(rank, column("effective_rank")), extend(number("log10_singular_value"))) nooutput
    low = floor(low); high = larger(ceil(high), low + 1)
    if (panels > 1) { set title Label[p] noenhanced }
    set xrange [0:larger(lags, 1)]; set xtics decade_step(1.5 * lags)
    set yrange [low:high]; set format y power_format; set ytics decade_step(high - low)
    set ylabel (in_terminal ? "" : "singular values of the product")
    if (high > -low) { set key top } else { set key bottom }
    plot for [i = 1:smaller(count, 64)] data every count::First[p] + i - 1::Last[p] \
             using "lag":(number("log10_singular_value")) with lines linetype i linewidth (i > 1 ? 1.5 : 3) \
             title (count > 8 || in_terminal ? "" : sprintf("σ_%d", i))
    if (in_terminal) { continue }

    set yrange [0:1.05 * larger(rank, 1)]; set format y "%g"; set ytics decade_step(rank); set ylabel "effective rank"
    plot data every count::First[p]::Last[p] using "lag":"effective_rank" with lines linetype 1 notitle
}
unset multiplot
