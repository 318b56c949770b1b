/* SPDX-License-Identifier: GPL-2.0 */
/* Each gets its operands, which main.c lists, and returns only if all was well. */
#ifndef MMSTRESS_COMMANDS_H
#define MMSTRESS_COMMANDS_H

void run_scenario(char **operands);
void run_verifier(char **operands);
void run_cycles(char **operands);
void run_forking_cycles(char **operands);
void run_reloads(char **operands);
void run_unattached(char **operands);
void run_failures(char **operands);
void run_survivor(char **operands);
void run_nothing(char **operands);

#endif /* MMSTRESS_COMMANDS_H */
