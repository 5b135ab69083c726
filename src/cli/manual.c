/* manual.c: the man page and the shells' completions, printed from the tables of commands and options. */
#include "cli/cli.h"

#include <string.h>

/* Prints text with each of the `special` characters after a backslash. */
static void put_escaped(const char *text, const char *special) {
    for (; *text; text++) printf(strchr(special, *text) ? "\\%c" : "%c", *text);
}

/* The man page */

static void put_roff(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n')) fputs("\\&", stdout);
        const char *spelled = *at == '\\' ? "\\e" : *at == '-' ? "\\-" : *at == '\'' ? "\\(aq" : NULL;
        spelled ? fputs(spelled, stdout) : putchar(*at);
    }
}

static void manual_options(const option *options) {
    for (const option *o = options; o && o->name; o++) {
        fputs(".TP\n\\fB\\-\\-", stdout);
        put_roff(o->name);
        fputs(o->value_name ? " \\fI" : "", stdout);
        put_roff(o->value_name ? o->value_name : "");
        fputs("\\fR\n", stdout);
        put_roff(o->help);
        putchar('\n');
    }
}

/* Paragraphs are filled, but for those with indented lines. */
static void manual_details(const char *details) {
    for (const char *at = details; *at;) {
        char paragraph[4096];
        const char *gap = strstr(at, "\n\n");
        size_t size = gap ? (size_t)(gap - at) + 1 : strlen(at);
        snprintf(paragraph, sizeof paragraph, "%.*s", (int)size, at);
        bool laid_out = *paragraph == ' ' || strstr(paragraph, "\n ");
        fputs(laid_out ? ".PP\n.nf\n" : ".PP\n", stdout);
        put_roff(paragraph);
        fputs(laid_out ? ".fi\n" : "", stdout);
        at += size + (gap != NULL);
    }
}

void manual_print(void) {
    printf(".TH CALVE 1 \"\" \"Calve %s\"\n.ad l\n.nh\n.SH NAME\ncalve \\- load files into Apache Iceberg tables\n",
           calve_version());
    puts(".SH SYNOPSIS\n.B calve\n.I COMMAND\n.RI [ OPTIONS ]\n.SH COMMANDS");
    for (const command *const *c = all_commands; *c; c++) {
        printf(".SS calve %s ", (*c)->name);
        put_roff((*c)->operands);
        putchar('\n');
        manual_details((*c)->details);
        manual_options((*c)->options);
    }
    puts(".SH OPTIONS OF EVERY COMMAND");
    manual_options(common_options);
    puts(".SH EXIT STATUS");
    print_exit_statuses(".TP\n%d\n%s\n", stdout);
    puts(".SH SEE ALSO\nThe manual's other pages, in Markdown, are in \\fIshare/doc/calve\\fR below the prefix.");
}

/* Completions */

static bool takes_folder(const option *o) { return o->value_name && strcmp(o->value_name, "DIR") == 0; }
static bool takes_file(const option *o) { return o->value_name && strcmp(o->value_name, "FILE") == 0; }

/* Calls `print` for a command's own options, and then for the common ones. */
static void each_option(const command *c, void (*print)(const command *, const option *)) {
    for (const option *o = c->options; o && o->name; o++) print(c, o);
    for (const option *o = common_options; o->name; o++) print(c, o);
}

static void bash_option(const command *c, const option *o) {
    (void)c;
    printf(" --%s", o->name);
}

static void print_bash(void) {
    fputs("_calve() {\n    local word words=\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n        case "
          "$word in\n",
          stdout);
    for (const command *const *c = all_commands; *c; c++) {
        printf("        %s) words='--help", (*c)->name);
        each_option(*c, bash_option);
        puts("'; break ;;");
    }
    fputs("        esac\n    done\n    [[ $words && $2 != -* ]] && return\n    [[ $words ]] || words='--help --version",
          stdout);
    for (const command *const *c = all_commands; *c; c++) printf(" %s", (*c)->name);
    puts("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\ncomplete -o default -F _calve calve");
}

static void zsh_option(const command *c, const option *o) {
    (void)c;
    printf(" \\\n        \"%s--%s%s[", o->kind == OPTION_LIST ? "*" : "", o->name, o->value_name ? "=" : "");
    put_escaped(o->help, "\"$`\\]:");
    putchar(']');
    if (o->value_name) putchar(':'), put_escaped(o->value_name, ":");
    printf("%s\"", !o->value_name ? "" : takes_folder(o) ? ":_files -/" : takes_file(o) ? ":_files" : ": ");
}

static void print_zsh(void) {
    fputs("#compdef calve\nif ((CURRENT == 2)); then\n    local commands=(", stdout);
    for (const command *const *c = all_commands; *c; c++) {
        printf("\n        \"%s:", (*c)->name);
        put_escaped((*c)->summary, "\"$`\\");
        putchar('"');
    }
    puts(")\n    _describe command commands\n    return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in");
    for (const command *const *c = all_commands; *c; c++) {
        printf("%s)\n    _arguments '*:file:_files'", (*c)->name);
        each_option(*c, zsh_option);
        puts(" ;;");
    }
    puts("esac");
}

static void fish_describe(const char *text) {
    fputs(" -d '", stdout);
    put_escaped(text, "'\\");
    puts("'");
}

static void fish_option(const command *c, const option *o) {
    printf("complete -c calve -n '__fish_seen_subcommand_from %s' -l %s%s", c->name, o->name,
           !o->value_name                     ? ""
           : takes_folder(o) || takes_file(o) ? " -r"
                                              : " -x");
    fish_describe(o->help);
}

static void print_fish(void) {
    for (const command *const *c = all_commands; *c; c++) {
        printf("complete -c calve -n __fish_use_subcommand -f -a %s", (*c)->name);
        fish_describe((*c)->summary);
        each_option(*c, fish_option);
    }
}

calve_status completions_print(const char *shell, calve_error *err) {
    static const struct {
        const char *name;
        void (*print)(void);
    } SHELLS[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; shell && i < sizeof SHELLS / sizeof *SHELLS; i++)
        if (strcmp(shell, SHELLS[i].name) == 0) return SHELLS[i].print(), CALVE_OK;
    return usage_error(err, "--completions takes bash, zsh or fish");
}
