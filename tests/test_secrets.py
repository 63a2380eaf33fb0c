from pilothouse.secrets import RENEWALS, Secret, scrub


def test_only_the_latest_values_of_a_renewed_token_are_remembered():
    tokens = [f"renewed-token-{number:04}" for number in range(100)]
    Secret(tokens[0])
    Secret("token-of-another-sign-in", renews="another")
    for token in tokens:
        Secret(token, renews="one")
    assert [token for token in tokens if scrub(token) == "[secret]"] == [tokens[0], *tokens[-RENEWALS:]]
    assert scrub("token-of-another-sign-in") == "[secret]"
