# A panel for each gated cell, with the plain RNN in both.
series_column = "forget_bias"; panels = 2; figure_width = 1300; figure_height = 720
data = ARG1; figure = ARG2; folder = ARG0[:strlen(ARG0) - strlen("12a_gates.gp")]
needs = "cell forget_bias lag log10_norm log10_gate_power verdict"
load folder."experiment.gp"

stats data using "lag":(number("log10_norm")) nooutput
T = STATS_max_x; low = STATS_min_y; high = STATS_max_y; marker_gap = ceil(T / 5)
at_end(gated) = column("lag") == T && (strcol("cell") ne "rnn") == gated ? column("log10_norm") : NaN
stats data using (at_end(0)) nooutput name "PLAIN"
stats data using (at_end(1)) nooutput name "GATED"
finding = sprintf(tr("At lag %d the plain RNN keeps %s; the gated cells keep from %s to %s"), \
    T, power(PLAIN_max), power(GATED_min), power(GATED_max))
of_cell(i, name) = strcol("cell") eq cell ? of_series(i, name) : NaN

eval begin_panels
set xlabel lag_label
eval key_at("below maxcols 2 samplen 2 height 1")
do for [panel = 1:2] {
    cell = word("gru lstm", panel)
    # Series 1 is the plain RNN's empty bias.
    verdicts = word(verdicts, 1)
    set autoscale y
    stats data using (strcol("cell") eq cell && column("lag") == 0 ? verdicts = verdicts." ".strcol("verdict") : 0, 0) nooutput
    eval decades_y
    set title word("GRU LSTM", panel).(in_terminal ? "" : " (".tr("dashed: the gate alone").", σ(b_f)^{T−k})")
    set ylabel norm_of(word("h c", panel))
    plot for [i = (in_terminal ? 1 : words(series)):2:-1] data using "lag":(of_cell(i, "log10_gate_power")) \
             with linespoints linetype i pointinterval marker_gap pointsize 0.6 linewidth 1.2 dashtype 2 \
             linecolor rgb grey notitle, \
         for [i = words(series):2:-1] data using "lag":(of_cell(i, "log10_norm")) @marked linecolor rgb tint(i) \
             title with_verdict("b_f = ".word(series, i), i), \
         data using "lag":(of_series(1, "log10_norm")) with lines linetype 1 linecolor rgb black \
             title tr("plain RNN").(in_terminal ? "" : ", ‖∂h_T/∂h_k‖")
}
unset multiplot
