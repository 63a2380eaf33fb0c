"""The pages for running agents: overview, playground, inbox and runs."""
