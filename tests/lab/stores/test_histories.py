from tests.histories.trial import Trial


def test_a_history_under_faults_keeps_every_promise(server, tmp_path):
    with Trial(tmp_path, server.url(timeout=2), [server]) as trial:
        trial.run(rounds=1)
