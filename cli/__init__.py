"""The command line: parse, call, print. Each public module is one command."""
