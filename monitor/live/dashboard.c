// The dashboard's loop: the terminal, keys and samples. dashboard_draw.c paints it.

#include "monitor/live/dashboard.h"

#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "monitor/live/dashboard_draw.h"
#include "monitor/live/discovery.h"
#include "monitor/metrics/columns.h"

static volatile sig_atomic_t received_signal;

static void on_signal(int number) {
    received_signal = number;
}

static bool terminal_open(SCREEN **screen) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;
    setlocale(LC_CTYPE, ""); // for the sparklines; numbers stay as in C
    *screen = newterm(NULL, stdout, stdin);
    if (!*screen)
        return false;
    if (!tigetstr("cup")) { // it cannot place the cursor
        endwin();
        delscreen(*screen);
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    const char *no_colour = getenv("NO_COLOR");
    if (!(no_colour && no_colour[0]) && start_color() == OK && use_default_colors() == OK)
        init_pair(ALERT_COLOURS, COLOR_RED, -1);
    return true;
}

// Returns false to quit. Drawing keeps the scroll position within the table.
static bool key_handle(View *view, int key) {
    const int page = MAX(view->table_height - 1, 1);
    const int sideways =
        (key == KEY_RIGHT || key == '>' || key == 's') - (key == KEY_LEFT || key == '<');
    view->scroll += (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k');
    view->scroll += page * ((key == KEY_NPAGE || key == ' ') - (key == KEY_PPAGE));
    view->sort_column = (view->sort_column + sideways + LIVE_COLUMN_COUNT) % LIVE_COLUMN_COUNT;
    view->sort_column += view->sort_column == LIVE_PEAK_COLUMN ? sideways : 0;
    view->reversed = key == 'r' ? !view->reversed : view->reversed && !sideways;
    if (key == KEY_HOME || key == 'g' || key == 'r' || sideways)
        view->scroll = 0;
    if (key == KEY_END || key == 'G')
        view->scroll = INT_MAX / 2;
    return key != 'q' && key != 'Q';
}

bool dashboard_run(DashboardOptions dashboard, int *signal_number) {
    enum { LONGEST_WAIT_MS = 250 }; // for a signal that comes just before getch
    SCREEN *screen = NULL;
    if (!terminal_open(&screen))
        return false;
    View view = {.end_ns = dashboard.end_ns};
    uint64_t sample_ns = 0;
    for (uint64_t now_ns = clock_now_ns(); now_ns < dashboard.end_ns && !received_signal;
         now_ns = clock_now_ns()) {
        if (now_ns >= sample_ns) {
            view_update(&view, discovery_fleets());
            sample_ns = now_ns + dashboard.interval_ns;
        }
        view_draw(&view);
        timeout(
            (int)MIN((MIN(sample_ns, dashboard.end_ns) - now_ns) / NS_PER_MS + 1, LONGEST_WAIT_MS));
        if (!key_handle(&view, getch()) || !isatty(STDIN_FILENO)) // the latter once it hangs up
            break;
    }
    endwin();
    delscreen(screen);
    view_free(&view);
    *signal_number = received_signal;
    return true;
}
