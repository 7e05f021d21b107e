# The output of `vegrad memory`: how far the last output moves when all before a window is swapped, or cut off.
#
#     gnuplot -c memory.gp memory.csv memory.png [TITLE [both|cut]]

data = ARG1; figure = ARG2; heading = ARGC >= 3 ? ARG3 : ""
has_swap = ARGC < 4 || ARG4 ne "cut"
needs = "part window change cut_change"
folder = ARG0[:strlen(ARG0) - strlen("memory.gp")]
last_part = ""
starts_panel(dummy) = (is_new = strcol("part") ne last_part, last_part = strcol("part"), is_new)
label(dummy) = strcol("part")
load folder."panels.gp"
load folder."style.gp"
eval use_letters

# Smaller changes are drawn on the floor.
lowest = -6
level(name) = (x = number(name), x != x ? NaN : x > 10.0 ** lowest ? log10(x) : lowest)
low = -2; high = 0; longest = 1
stats data using (longest = larger(longest, column("window")), extend(level("change")) + extend(level("cut_change"))) nooutput
named(p, test) = (panels > 1 ? Label[p].", " : "").test

set title heading noenhanced
set xlabel "window (last steps that are kept)"; set xrange [0:longest + 0.5]
if (!in_terminal) { set ylabel "change of the output, over its spread" }
set yrange [low - 0.2:high + 0.3]; set format y power_format; set ytics decade_step(high - low)
if (low == lowest) { set ytics add ((in_terminal ? "<1e-6" : "≤10^{-6}") lowest) }
eval key_below
plot -1 with lines linetype -1 linecolor rgb grey linewidth 1.5 title (in_terminal ? "" : "remembered above this"), \
     for [p = 1:has_swap * panels] data every ::First[p]::Last[p] using "window":(level("change")) \
         with linespoints linetype p pointsize 0.6 title named(p, "past swapped") noenhanced, \
     for [p = 1:panels] data every ::First[p]::Last[p] using "window":(level("cut_change")) \
         with linespoints linetype panels + p linewidth 2 pointsize 0.5 title named(p, "past cut off") noenhanced
