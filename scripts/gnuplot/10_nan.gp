# The loss and the gradient's norm in both runs. Values past 10^5 run off the top.
series_column = "run"; panels = 2
data = ARG1; figure = ARG2; folder = ARG0[:strlen(ARG0) - strlen("10_nan.gp")]
needs = "run update loss"
load folder."experiment.gp"

PLAIN = 1; CLIPPED = 2
array died[2] = [0, 0] # the update at which the loss was NaN
do for [i = 1:2] {
    stats data using (died[i] = strcol("run") eq word(series, i) && strstrt(strcol("loss"), "nan") ? \
        int(column("update")) : died[i]) nooutput
}
stats data using (last_update = column("update"), last_loss = column("loss")) nooutput
finding = died[CLIPPED] ? tr("With these settings the loss turns NaN even with clipping") : died[PLAIN] ? \
    sprintf(tr("Unclipped, the loss is NaN by update %d; clipped, it ends at %s"), died[PLAIN], rough(last_loss)) : \
    tr("With these settings neither run turns NaN")

eval begin_panels
set xlabel tr("update"); set xtics decade_step(1.5 * larger(last_update, died[PLAIN]))
eval key_at("left top")
low = -2; high = 5
eval decades_y
if (died[PLAIN]) { set label bold("NaN") at died[PLAIN], graph 0.95 left offset 1.8, 0 textcolor rgb black }
do for [panel = 1:2] {
    name = word("loss gradient_norm", panel)
    set title panel == 1 ? tr("loss") : tr("the gradient, before any clipping")
    set ylabel in_terminal ? "" : panel == 1 ? tr("squared error (guessing gives 1)") : tr("gradient norm")
    plot for [i = CLIPPED:PLAIN:-1] data using "update":(log10(of_series(i, name))) \
        with lines linetype 3 - i linewidth 1.3 title tr(word(series, i))
}
unset multiplot
