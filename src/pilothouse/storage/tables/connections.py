"""What is known of outside tools: reviewed definitions and sign-ins."""
