#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

static vg_status parse(const char *text, vg_array_options options, vg_array *array, vg_error *error)
{
    const vg_status status = vg_array_parse_csv("data.csv", text, strlen(text), &options, array, error);
    if (!status)
        until_test_ends(array->values);
    return status;
}

static void assert_reads(const char *text, vg_array_options options, size_t rows, size_t columns, const double *values)
{
    vg_array array;
    vg_error error;
    cr_assert_eq(parse(text, options, &array, &error), VG_OK, "%s\n%s", text, error.message);
    cr_assert(array.shape[0] == rows && array.shape[1] == columns, "%s\nis %zu by %zu", text, array.shape[0],
              array.shape[1]);
    for (size_t i = 0; i < rows * columns; i++)
        cr_assert_eq(array.values[i], values[i], "%s\nentry %zu is %.17g", text, i, array.values[i]);
}

static void assert_rejects(const char *text, vg_array_options options, const char *message)
{
    vg_array array;
    vg_error error;
    cr_assert_neq(parse(text, options, &array, &error), VG_OK, "%s", text);
    assert_contains(error.message, "data.csv: ");
    assert_contains(error.message, message);
}

static const vg_array_options DEFAULTS;
static const double TABLE[] = {1.5, -2, 0.25, 1200.5, -3, 7};

Test(csv, reads_a_table_however_it_was_saved)
{
    const char *const texts[] = {
        "1.5,-2\n0.25,1200.5\n-3,7",
        "\ufeff1.5,-2\r\n0.25,1200.5\r\n-3,7\r\n",
        "a,b\r1.5,-2\r0.25,1200.5\r-3,7\r",
        "a;b\n1,5;-2\n0,25;1.200,5\n-3;7\n",
        "a;b\n1,5;\u22122\n0,25;1\u00a0200,5\n-3;7\n",
        "sep=;\na;b\n1.5;-2\n0.25;1200.5\n-3;7\n",
        "a\tb\n1.5\t-2\n0.25\t1200.5\n-3\t7\n",
        "# a b\n  1.5e+00  -2.0e+00\n  2.5e-01   1.2005e3\n -3 7\n# the end\n",
        "\"a\",\"b\"\n\"1.5\",\"-2\"\n\".25\",\"1,200.5\"\n\"-3\",\"+7\"\n",
        "a, b,\n1.5, -2,\n\n0.25, 1200.5,\n  \n-3, 7,\n,,\n,,\n",
        "Results for 2024\n\nSamples,3\nGroup,\na,b\nm/s2,kg\n1.5,-2\n0.25,1200.5\n-3,7\n\nSource: a station\n",
        "date,a,b\n,-,-\n2024-01-01,1.5,-2\n2024-01-02,0.25,1200.5\n2024-01-05,-3,7\n",
        "```csv\n1.5,-2\n0.25,1200.5\n-3,7\n```\n",
        "date,a,b\n2024-01-01,1.5,-2\n2024-01-02,0.25,1200.5\n2024-01-05,-3,7\nTotal,-1.25,1205.5\n",
        "a,city,b\n1.5,\"Dhaka,\nBD\",-2\n0.25,Oslo,1200.5\n-3,Lima,7\n",
        ",0,1\n0,1.5,-2\n1,0.25,1200.5\n2,-3,7\n",
        ",a,b\n7,1.5,-2\n2,0.25,1200.5\n4,-3,7\n",
        "\"V1\" \"V2\"\n\"1\" 1.5 -2\n\"2\" 0.25 1200.5\n\"3\" -3 7\n",
        "\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",0.25,1200.5\n\"3\",-3,7\n",
        "Unnamed: 0,a,b\n0,1.5,-2\n1,0.25,1200.5\n2,-3,7\n",
        "When,Air,Sun\nYEAR,PM2.5,b\n1700,1.5,-2\n1701,0.25,1200.5\n1702,-3,7\n",
        "a,b,date\n1.5,-2,45292\n0.25,1200.5,45293\n-3,7,45300\n",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        assert_reads(texts[i], DEFAULTS, 3, 2, TABLE);
        assert_reads(texts[i], (vg_array_options){.width = 2}, 3, 2, TABLE);
    }
}

Test(csv, reads_a_matrix_with_or_without_labels)
{
    const char *const texts[] = {"0,1\n0.5,0\n",           "0,1\n0,1\n0.5,0\n",
                                 ",0,1\n0,0,1\n1,0.5,0\n", "\"\",\"V1\",\"V2\"\n\"1\",0,1\n\"2\",0.5,0\n",
                                 "1,0,1\n2,0.5,0\n",       "W;;\nh1;0;1\nh2;0,5;0\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_reads(texts[i], (vg_array_options){.square = true}, 2, 2, (double[]){0, 1, 0.5, 0});
    assert_reads("0,9\n", (vg_array_options){.square = true}, 1, 1, (double[]){0.9});
    assert_reads("1,2,9\n2,4,9\n3,6,1\n", (vg_array_options){.square = true}, 3, 3,
                 (double[]){1, 2, 9, 2, 4, 9, 3, 6, 1});
}

Test(csv, one_column_of_decimal_commas_needs_evidence)
{
    const double values[] = {12.5, 13.05};
    assert_reads("temp\n12,5\n13,05\n", DEFAULTS, 2, 1, values);
    assert_reads("12,5\n13,05\n", DEFAULTS, 2, 1, values);
    assert_rejects("12,5\n13,25\n", DEFAULTS, "--decimal");
    assert_reads("12,5\n13,25\n", (vg_array_options){.decimal = VG_DECIMAL_COMMA}, 2, 1, (double[]){12.5, 13.25});
    assert_reads("12,5\n13,25\n", (vg_array_options){.width = 2}, 2, 2, (double[]){12, 5, 13, 25});
    assert_reads("a,b\n12,5\n13,25\n", DEFAULTS, 2, 2, (double[]){12, 5, 13, 25});
}

Test(csv, a_mark_before_three_digits_needs_evidence)
{
    assert_rejects("a;b\n1.234;5\n", DEFAULTS, "'1.234' could have a decimal mark or a thousands mark");
    assert_rejects("a,b\n\"1,234\",5\n", DEFAULTS, "--decimal");
    assert_reads("a;b\n1.234;5,5\n", DEFAULTS, 1, 2, (double[]){1234, 5.5});
    assert_reads("a;b\n1.234;5.5\n", DEFAULTS, 1, 2, (double[]){1.234, 5.5});
    assert_reads("a,b\n1.234,5\n", DEFAULTS, 1, 2, (double[]){1.234, 5});
    assert_reads("a;b\n1,234;5\n", (vg_array_options){.decimal = VG_DECIMAL_POINT}, 1, 2, (double[]){1234, 5});
    assert_rejects("a;b\n1,5;2.5\n", DEFAULTS, "decimal comma");
}

Test(csv, a_header_of_numbers_never_becomes_data_unnoticed)
{
    assert_reads("0,1,2\n0.5,9,2\n", DEFAULTS, 1, 3, (double[]){0.5, 9, 2});
    assert_rejects("0\n0.5\n0.25\n", DEFAULTS, "--header");
    assert_reads("0\n0.5\n", (vg_array_options){.header = VG_HEADER_PRESENT}, 1, 1, (double[]){0.5});
    assert_reads("0\n0.5\n", (vg_array_options){.header = VG_HEADER_ABSENT}, 2, 1, (double[]){0, 0.5});
    assert_reads("0.0\n0.5\n", DEFAULTS, 2, 1, (double[]){0, 0.5});
    assert_rejects("date,2020\n2024-01-01,1.5\n2024-01-02,2.5\n", DEFAULTS, "--header yes");
}

Test(csv, a_first_row_like_the_rest_is_data)
{
    vg_notes notes = {0};
    assert_reads("0\n0\n0\n", (vg_array_options){.notes = &notes}, 3, 1, (double[]){0, 0, 0});
    assert_contains(notes.text, "line 1 of data.csv is data");
    assert_reads("0\n1\n2\n3\n", DEFAULTS, 4, 1, (double[]){0, 1, 2, 3});
    assert_reads("0\n0.1\n0.2\n0.3\n", DEFAULTS, 4, 1, (double[]){0, 0.1, 0.2, 0.3});
    assert_reads("0\n1\n0\n", DEFAULTS, 3, 1, (double[]){0, 1, 0});
    assert_reads("0 1\n1 0\n0 1\n", DEFAULTS, 3, 2, (double[]){0, 1, 1, 0, 0, 1});
    assert_rejects("0\n112\n118\n132\n", DEFAULTS, "--header");
    assert_rejects("0\n1.0\n2.0\n3.0\n", DEFAULTS, "--header");
    assert_rejects("0\n0.5\n-0.25\n0.1\n", DEFAULTS, "--header");
}

Test(csv, an_index_never_becomes_data_unnoticed)
{
    const char *text = "1,0.5\n2,0.25\n3,4\n";
    vg_notes notes = {0};
    assert_rejects(text, DEFAULTS, "--columns");
    assert_reads(text, (vg_array_options){.width = 1, .notes = &notes}, 3, 1, (double[]){0.5, 0.25, 4});
    assert_contains(notes.text, "left out column 0");
    assert_reads(text, (vg_array_options){.width = 2, .notes = &notes}, 3, 2, (double[]){1, 0.5, 2, 0.25, 3, 4});
    assert_contains(notes.text, "looks like an index, but is read as data");
    assert_rejects("time,a\n0.1,5\n0.3,2\n", (vg_array_options){.width = 2}, "column 'time' looks like");
}

Test(csv, says_what_it_read)
{
    vg_notes notes = {0};
    const vg_array_options options = {.notes = &notes};
    assert_reads("date,month,a\n2024/9/30,9,1.5\n2024/10/1,9,2\n", options, 2, 2, (double[]){9, 1.5, 9, 2});
    assert_contains(notes.text, "read 'month', 'a'");
}

static const vg_array_options SERIES = {.series = true};

Test(csv, puts_dated_rows_in_the_order_of_time)
{
    const char *const times[][3] = {
        {"2023-12-31", "2024-01-01", "2024-01-02"},
        {"30/01/2024", "31/01/2024", "01/02/2024"},
        {"1/30/24", "1/31/24", "2/1/24"},
        {"01.02.2024", "02.02.2024", "03.02.2024"},
        {"30 Jan 2024", "31 Jan 2024", "1 Feb 2024"},
        {"\"Dec 31, 2023\"", "\"Jan 1, 2024\"", "\"Jan 2, 2024\""},
        {"Nov-23", "Dec-23", "Jan-24"},
        {"2023Q3", "2023Q4", "2024Q1"},
        {"1/5/2024 11:00 AM", "1/5/2024 12:00 PM", "1/5/2024 1:00 PM"},
        {"2024-01-01T10:00:00.25Z", "2024-01-01T10:00:00.5Z", "2024-01-01T10:00:00.75Z"},
        {"20231231", "20240101", "20240102"},
    };
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        const char *const *t = times[i];
        const double values[] = {5.5, 2, 9};
        assert_reads(formatted("date,a\n%s,5.5\n%s,2\n%s,9\n", t[0], t[1], t[2]), SERIES, 3, 1, values);
        assert_reads(formatted("date,a\n%s,9\n%s,2\n%s,5.5\n", t[2], t[1], t[0]), SERIES, 3, 1, values);
    }
    assert_reads(",date,a\n1,2024-01-01,5.5\n0,2024-01-02,2\n", SERIES, 2, 1, (double[]){5.5, 2});
    assert_rejects("date,a\n01/02/2024,5.5\n02/01/2024,2\n", SERIES, "forward or backward");
    vg_notes notes = {0};
    assert_reads("date,a\n2024-01-02,5.5\n2024-01-03,2\n2024-01-01,9\n",
                 (vg_array_options){.series = true, .notes = &notes}, 3, 1, (double[]){5.5, 2, 9});
    assert_contains(notes.text, "not in order");
}

Test(csv, true_and_false_are_numbers)
{
    assert_reads("a,b\n1.5,True\n2,FALSE\n", DEFAULTS, 2, 2, (double[]){1.5, 1, 2, 0});
    assert_reads("False,True\nTrue,False\n", DEFAULTS, 2, 2, (double[]){0, 1, 1, 0});
    assert_reads("guess,true\n1.5,2\n1.25,3\n", DEFAULTS, 2, 2, (double[]){1.5, 2, 1.25, 3});
}

Test(csv, knows_totals_by_their_arithmetic)
{
    const double values[] = {1.5, 900, 0.25, 700, 2, 800, 1, 600};
    const char *const texts[] = {
        "day,a,b\nmo,1.5,900\ntu,0.25,700\nwe,2,800\nth,1,600\n,4.75,3000\n",
        "day,a,b\nmo,1.5,900\ntu,0.25,700\nwe,2,800\nth,1,600\n,1.19,750\n",
        "day,a,b\nmo,1.5,900\ntu,0.25,700\nwe,2,800\nth,1,600\nSumme,4.75,\"3,000\"\n",
        ",a,b\n0,1.5,900\n1,0.25,700\n2,2,800\n3,1,600\n,4.75,3000\n",
        "a,b\n1.5,900\n0.25,700\n2,800\n1,600\n4.76,3000\n",
        "a,b\n1.5,900\n0.25,700\n2,800\n1,600\n\n,3000\n",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_reads(texts[i], SERIES, 4, 2, values);
    assert_rejects("day,a\nmo,1.5\ntu,2\nwe,4\n,9\n", SERIES, "line 5 alone has no label");
    assert_reads("a\n1\n-1\n1\n-1\n1\n1\n", SERIES, 6, 1, (double[]){1, -1, 1, -1, 1, 1});
    assert_reads("a\n0.0\n1.2345\n0\n-1.2345\n0\n", SERIES, 5, 1, (double[]){0, 1.2345, 0, -1.2345, 0});
    assert_reads("a\n2\n2\n2\n2\n2\n", SERIES, 5, 1, (double[]){2, 2, 2, 2, 2});
}

Test(csv, asks_about_a_total_that_may_be_chance)
{
    const char *const texts[] = {"a\n1.23\n-2.5\n0.75\n1.5\n0.98\n", "a\n1.23\n-2.5\n0.75\n1.5\n0.25\n"};
    vg_array_options options = SERIES;
    for (size_t i = 0; i < 2; i++) {
        const double values[] = {1.23, -2.5, 0.75, 1.5, i ? 0.25 : 0.98};
        assert_rejects(texts[i], SERIES, "line 6 equals the sum or the mean");
        options.totals = VG_TOTALS_PRESENT;
        assert_reads(texts[i], options, 4, 1, values);
        options.totals = VG_TOTALS_ABSENT;
        assert_reads(texts[i], options, 5, 1, values);
    }
    assert_reads("a\n1.23456\n-2.5\n0.75\n1.5\n0.98456\n", SERIES, 4, 1, (double[]){1.23456, -2.5, 0.75, 1.5});
    assert_reads("d,a\nm,1\nt,1\nw,2\nt,4\nf,8\nTotal,16\n", SERIES, 5, 1, (double[]){1, 1, 2, 4, 8});
    assert_reads("a\n5.000\n6.000\n5.000\n4.000\n5.000\n", SERIES, 5, 1, (double[]){5, 6, 5, 4, 5});
}

Test(csv, a_first_number_in_wide_digits_is_no_header)
{
    assert_rejects("a\n\uff0d\uff10\uff0e\uff15\n1.5\n2.5\n", DEFAULTS, "line 2, column 'a'");
}

Test(csv, many_columns_of_text_leave_room_for_later_notes)
{
    const char *row = "1.5";
    for (size_t i = 0; i < 300; i++)
        row = formatted("%s,x", row);
    vg_notes notes = {""};
    assert_reads(formatted("%s\n%s\n", row, row), (vg_array_options){.notes = &notes}, 2, 1, (double[]){1.5, 1.5});
    assert_contains(notes.text, "left out 288 more");
}

Test(csv, gaps_are_refused_or_kept)
{
    const char *const texts[] = {"a,b\n1.5,\n2,\n3.5,7\n", "a,b\n1.5,-\n2,NA\n3.5,7\n", "b\n5\n\n7\n"};
    for (size_t i = 0; i < 3; i++) {
        vg_array array;
        vg_error error;
        assert_ok(parse(texts[i], (vg_array_options){.columns = "b", .keep_gaps = true}, &array, &error), &error);
        cr_assert(array.shape[0] == 3 && isnan(array.values[1]) && array.values[2] == 7);
    }
    assert_rejects(texts[1], SERIES, "--gaps interpolate");
    assert_rejects("a,b\n1.5,trace\n2,trace\n3.5,7\n", SERIES, "line 2, column 'b'");
    assert_rejects("a\n1.5\ninf\n", (vg_array_options){.keep_gaps = true}, "not a finite number");
}

Test(csv, picks_columns_by_name_or_number)
{
    const char *text = "year,Load,\"a, b\",load2\n1,2,3,4\n";
    assert_reads(text, (vg_array_options){.columns = "load2, load"}, 1, 2, (double[]){4, 2});
    assert_reads(text, (vg_array_options){.columns = "a, b"}, 1, 1, (double[]){3});
    assert_reads(text, (vg_array_options){.columns = "0,2:3"}, 1, 3, (double[]){1, 3, 4});
    assert_reads("a,b\nn/a,2.5\n1,3\n", (vg_array_options){.columns = "b"}, 2, 1, (double[]){2.5, 3});
    assert_rejects(text, (vg_array_options){.columns = "4"}, "0 to 3, named 'year', 'Load'");
    assert_rejects("a,a\n1,2\n", (vg_array_options){.columns = "a"}, "2 columns are named 'a'");
}

Test(csv, names_the_place_of_a_fault)
{
    const char *const cases[][2] = {
        {"", "empty"},
        {"a,b\n", "no rows of numbers"},
        {"x\r\n1\r\n\r\nnan\r\n4\r\n", "line 4, column 'x': 'nan'"},
        {"x\nn/a\n1\n", "line 2"},
        {"x\n\"\"\n1\n", "line 2"},
        {"x\n1\n2\noops\n", "line 4"},
        {"x\nabout 1.5\n2\n", "line 2"},
        {"a,b\nabc,1.5\n2,3\n4,5\n", "line 2, column 'a'"},
        {"a,b\n,1.5\n2,3\n4,5\n", "line 2, column 'a'"},
        {"abc,1.5\n2,3\n4,5\n", "line 1"},
        {"0.5,1\n2,3,4\n4,5,1\n", "line 1 ends after 2 of 3"},
        {"a,b\n1.5,2\n3,1,200\n4,5\n", "line 3 has 3 cells"},
        {"a,b\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 cells, but line 2 has 4"},
        {"a,b\n1.5,2\na,b\n3,4\n", "line 3"},
        {"a,b\n1.5,12 kg\n2,13 kg\n", "'12 kg'"},
        {"a,b\n1.5,1e999\n", "not a finite number"},
        {"a,b\n1.5,\"2\n3,4\n", "line 2 opens a quotation"},
        {"\xff\xfex", "UTF-16"},
        {"PK\3\4", ".xlsx"},
        {"0,5 0,1\n0,2 0,3\n", "'5 0'"},
        {"2020,2021\n0.5,0.1\n0.2,0.3\n", "--header"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_rejects(cases[i][0], DEFAULTS, cases[i][1]);
}

Test(csv, numbers_round_as_strtod_rounds_them)
{
    enum { COUNT = 20000 };
    static char text[COUNT * 32];
    static double expected[COUNT];
    vg_random random = {.seed = 3};
    char *end = stpcpy(text, "x\n");
    for (size_t i = 0; i < COUNT; i++) {
        double power;
        vg_random_uniform(&random, i % 2 ? -8 : -320, i % 2 ? 8 : 300, 1, &power);
        const int length = snprintf(end, 32, "%.*g\n", 1 + (int)vg_random_below(&random, 19), -pow(10, power));
        expected[i] = strtod(end, NULL);
        end += length;
    }
    assert_reads(text, DEFAULTS, COUNT, 1, expected);
    /* Half way between two doubles, and just past it. */
    assert_reads("9007199254740993.0\n9007199254740993.001\n", DEFAULTS, 2, 1, (double[]){0x1p53, 0x1p53 + 2});
}

Test(csv, ignores_the_locale)
{
    if (run("localedef -i de_DE -f UTF-8 ./de").status)
        cr_skip_test("no German locale can be built");
    setenv("LOCPATH", test_folder(), 1);
    cr_assert(setlocale(LC_NUMERIC, "de") && *localeconv()->decimal_point == ',');
    assert_reads("0.30000000000000004,1.5\n", DEFAULTS, 1, 2, (double[]){0.1 + 0.2, 1.5});
    write_text("w.csv", "0.5\n");
    const char *command = "vegrad curve w.csv --input-scale 0.5 --steps 3 2>&1";
    cr_assert_str_eq(run_ok("LC_ALL=de %s", command).out, run_ok("LC_ALL=C %s", command).out);
    assert_drawn(run("LC_ALL=de vegrad curve w.csv --plot w.svg"), "w.svg");
}

Test(csv, any_text_gives_finite_numbers_or_a_message)
{
    const char *const pieces[] = {"0",  "1",   "2",     "1.5",  "234", ",", ",",          ";",   "\n",
                                  "\n", "\r",  "\"",    " ",    "\t",  "-", "e",          ".",   "# ",
                                  "a",  "nan", "Total", "True", "Jan", ":", "2024-01-01", "sep="};
    vg_random random = {.seed = 4};
    for (size_t trial = 0; trial < 20000; trial++) {
        char text[512] = "", *end = text;
        for (size_t count = vg_random_below(&random, 30); count--;)
            end = stpcpy(end, pieces[vg_random_below(&random, sizeof pieces / sizeof *pieces)]);
        const vg_array_options options = {.header = (vg_header)(trial % 3),
                                          .square = trial % 5 == 0,
                                          .series = trial % 2,
                                          .columns = trial % 7 ? NULL : "a,1"};
        vg_array array;
        vg_error error;
        bool sound = true;
        if (vg_array_parse_csv("data.csv", text, strlen(text), &options, &array, &error))
            sound = strncmp(error.message, "data.csv: ", 10) == 0;
        else
            sound = vg_array_count(&array) && isfinite(array.values[vg_array_count(&array) - 1]);
        vg_array_free(&array);
        if (!sound)
            cr_assert_fail("%s", text);
    }
}
