# The output of `vegrad spectrum`: eigenvalues beside the unit circle, and singular values, for each layer.
#
#     gnuplot -c spectrum.gp spectrum.csv spectrum.png [TITLE]

data = ARG1; figure = ARG2; heading = ARGC >= 3 ? ARG3 : ""
needs = "part gate index real imaginary modulus singular_value"
folder = ARG0[:strlen(ARG0) - strlen("spectrum.gp")]
starts_panel(dummy) = column("index") == 1
label(dummy) = strcol("gate")."|".strcol("part") \
    .(strcol("layer") eq "" || strstrt(strcol("part"), " layer ") ? "" : " layer ".strcol("layer"))
load folder."panels.gp"

# A row of the figure holds the gates of one layer.
gate(p) = Label[p][:strstrt(Label[p], "|") - 1]
layer(p) = Label[p][strstrt(Label[p], "|") + 1:]
array Start[panels + 1]
layers = 0
do for [p = 1:panels] { if (p == 1 || layer(p) ne layer(p - 1)) { layers = layers + 1; Start[layers] = p } }
Start[layers + 1] = panels + 1
stacked = exists("narrow") ? 2 : 1; key_font = stacked > 1 ? ",18" : ",12"
figure_height = 60 + 470 * layers * stacked
load folder."style.gp"
eval use_letters

if (in_terminal) { set title heading noenhanced }
if (!in_terminal) { set multiplot layout layers * stacked, 2 / stacked title heading noenhanced }
do for [l = 1:layers] {
    first = Start[l]; last = Start[l + 1] - 1; size = Last[first] - First[first] + 1
    low = high = 1
    stats data every ::First[first]::Last[last] using (extend(number("modulus"))) nooutput
    reach = 1.12 * high
    if (layers > 1) { set title layer(first) noenhanced }
    set size ratio -1; unset key
    set xrange [-reach:reach]; set yrange [-reach:reach]; set xlabel "Re λ"; set ylabel (in_terminal ? "" : "Im λ")
    set xtics tic_step(reach); set ytics tic_step(reach)
    if (in_terminal) { set key outside }
    plot sample [a = 0:6.4] "+" using (cos(a)):(sin(a)) \
             with lines linetype -1 linecolor rgb grey linewidth 1.5 notitle, \
         for [p = first:last] data every ::First[p]::Last[p] using (number("real")):(number("imaginary")) \
             with points linetype p - first + 1 linewidth 1 pointsize point_scale * (size > 200 ? 0.35 : size > 20 ? 0.7 : 1.3) \
             title gate(p)
    set autoscale
    if (in_terminal) { continue }

    low = 0; high = 1
    stats data every ::First[first]::Last[last] using (extend(number("singular_value"))) nooutput
    set size noratio; set key top right font key_font; set xtics decade_step(1.5 * size); set ytics autofreq
    set xrange [0.5:size + 0.5]; set yrange [0:(last > first ? 1.3 : 1.15) * high]
    set xlabel "index"; set ylabel "singular value σ, and |λ|"
    plot 1 with lines linecolor rgb grey linewidth 1.5 notitle, \
         for [p = first:last] data every ::First[p]::Last[p] using "index":(number("singular_value")) \
             with linespoints linetype p - first + 1 pointsize (size > 20 ? 0 : 1) \
             title (last > first ? gate(p) : "σ"), \
         for [p = first:last] data every ::First[p]::Last[p] using "index":(number("modulus")) \
             with lines linetype p - first + 1 dashtype (12, 8) linewidth 1.5 notitle, \
         keyentry with lines dashtype (12, 8) linewidth 1.5 linecolor rgb (last > first ? grey : violet) title "|λ|"
    set autoscale
}
unset multiplot
