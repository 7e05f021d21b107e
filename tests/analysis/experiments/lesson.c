/* The lesson's commands run, its figures exist, and the translation has the same commands, figures and equations. */
#include <stdlib.h>

#include "support/support.h"

#define ENGLISH "'" SOURCE_DIR "/docs/lesson.md' '" SOURCE_DIR "/docs/lesson/answers.md'"
#define BENGALI "'" SOURCE_DIR "/docs/lesson.bn.md' '" SOURCE_DIR "/docs/lesson/answers.bn.md'"
#define COMMANDS "sed -n '/^```sh$/,/^```$/p' %s | grep -v '^```'"
#define FIGURES "grep -oh '[.][.]/plots/[^)]*[.][pg][ni][gf]' %s"
#define EQUATIONS "sed -n '/^```math$/,/^```$/p' %s"
#define IN_ANY_LANGUAGE " | sed \"s/ --language bn//; s/[.]bn[.]/./; s|/bn/|/|; s/--sentence '.*'//\""

Test(lesson, the_translation_agrees)
{
    cr_assert_str_eq(run_ok(COMMANDS IN_ANY_LANGUAGE, ENGLISH).out, run_ok(COMMANDS IN_ANY_LANGUAGE, BENGALI).out);
    cr_assert_str_eq(run_ok(FIGURES IN_ANY_LANGUAGE, ENGLISH).out, run_ok(FIGURES IN_ANY_LANGUAGE, BENGALI).out);
    cr_assert_str_eq(run_ok(EQUATIONS, ENGLISH).out, run_ok(EQUATIONS, BENGALI).out);
}

Test(lesson, it_shows_the_whole_gallery)
{
    run_ok("cd '%s/docs'; ls $(" FIGURES ") $(" FIGURES ")", SOURCE_DIR, ENGLISH, BENGALI);
    cr_assert_str_eq(run_ok(FIGURES " | grep /[0-9] | sort -u", ENGLISH).out,
                     run_ok("cd '%s/docs'; ls ../plots/[0-9]*.png ../plots/[0-9]*.gif | sort", SOURCE_DIR).out);
    run_ok("test $(cat '%s'/plots/*.png '%s'/plots/*.gif | wc -c) -lt 3000000", SOURCE_DIR, SOURCE_DIR);
}

/* Every sixth command, so that the tests run side by side. Those on text need each other, and have their own test. */
static void run_commands(int share)
{
    if (getenv("EMULATED"))
        cr_skip_test("these train networks, which takes an emulator too long");
    const run_result result =
        run_ok(COMMANDS " | grep -Ev '^export|text' | awk 'NR %% 6 == %d' > commands; test -s commands\n"
                        "sh -ex commands > /dev/null",
               ENGLISH, share);
    assert_lacks(result.err, "arning");
}

#define RUNS(share)                    \
    Test(lesson, commands_run_##share) \
    {                                  \
        run_commands(share);           \
    }

RUNS(0)
RUNS(1)
RUNS(2)
RUNS(3)
RUNS(4)
RUNS(5)

/* They are the commands that make the gallery's figure, but for the folder. Here the training is cut short. */
static void run_commands_on_text(const char *files, const char *language)
{
    run_ok("ln -s '%s/docs' .; " COMMANDS " | grep text > commands\n"
           "sed 's/--updates [0-9]*/--updates 1 --tests 1/' commands | sh -e > /dev/null; test -s text.png\n"
           "MAKEFLAGS= make -nB -C '%s' \"$PWD/plots/%s/15_text.new\" BUILD=\"$PWD\" LABELS=%s > recipe\n"
           "sed -E 's/ (-o|--language) .*//; s/^15_text.* --s/ --s/' commands |\n"
           "    while read -r command; do grep -qF -e \"$command\" recipe || exit; done",
           SOURCE_DIR, files, SOURCE_DIR, language, language);
}

Test(lesson, commands_run_on_english_text)
{
    run_commands_on_text(ENGLISH, "en");
}

Test(lesson, commands_run_on_bengali_text)
{
    run_commands_on_text(BENGALI, "bn");
}

static double loss_by_hand(double w_hh)
{
    const sheet csv = sheet_parse(run_ok("02_by_hand --input 1,1,0 --w-hh %.9f", w_hh).out);
    return pow(sheet_number(csv, "h", 3) - 1, 2) / 2;
}

Test(lesson, the_answer_on_bptt_is_the_finite_difference)
{
    const double derivative = (loss_by_hand(0.8001) - loss_by_hand(0.7999)) / 0.0002;
    assert_contains(read_file(SOURCE_DIR "/docs/lesson/answers.md", NULL), formatted("The sum is −%.4f.", -derivative));
}
