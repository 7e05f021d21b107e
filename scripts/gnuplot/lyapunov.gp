# The output of `vegrad lyapunov`: each part's exponents, with two standard errors either way.
#
#     gnuplot -c lyapunov.gp exponents.csv exponents.png [TITLE]

data = ARG1; figure = ARG2; heading = ARGC >= 3 ? ARG3 : ""
needs = "part index exponent error"
folder = ARG0[:strlen(ARG0) - strlen("lyapunov.gp")]
starts_panel(dummy) = column("index") == 1
label(dummy) = strcol("part")
load folder."panels.gp"
load folder."style.gp"
eval use_letters

margin(dummy) = strcol("error") eq "" ? 0 : 2 * column("error")
low = high = count = wiped_out = 0; dimension = NaN
stats data using (count = larger(count, column("index")), wiped_out = wiped_out + (strcol("exponent") eq "-inf"), \
                  dimension = number("kaplan_yorke"), \
                  extend(number("exponent") - margin(0)) + extend(number("exponent") + margin(0))) nooutput
pad = high > low ? 0.06 * (high - low) : 0.1
marks_dimension = panels == 1 && dimension > 0 && dimension < count

set title heading noenhanced
set xlabel "index"; set xrange [0.5:count + 0.5]; set xtics decade_step(count)
if (!in_terminal) { set ylabel "Lyapunov exponent (nats a step)" }
set yrange [low - pad:high + pad]
eval key_below; set errorbars (count > 40 ? 0 : 1)
plot 0 with lines linetype -1 linecolor rgb grey linewidth 1.5 notitle, \
     for [p = 1:(in_terminal ? 0 : panels)] data every ::First[p]::Last[p] \
         using "index":(number("exponent")):(margin(0)) with yerrorbars linetype p linewidth 1 pointsize 0 notitle, \
     for [p = 1:panels] data every ::First[p]::Last[p] using "index":(number("exponent")) \
         with points linetype p linewidth 1 pointsize point_scale * (count > 200 ? 0.4 : count > 40 ? 0.7 : 1.1) \
         title (panels > 1 ? Label[p] : in_terminal ? "" : "exponent ± 2 standard errors") noenhanced, \
     for [p = 1:(wiped_out > 0)] data using "index":(strcol("exponent") eq "-inf" ? low - pad : NaN) \
         with points pointtype 11 linecolor rgb black title "−∞", \
     for [p = 1:marks_dimension] data every ::0::1 using (dimension):($0 > 0 ? high + pad : low - pad) \
         with lines linetype 2 dashtype (12, 8) linewidth 2 title sprintf("Kaplan-Yorke dimension %.1f", dimension)
