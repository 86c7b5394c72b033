from examples import numbers_printed_by


def test_a_custom_loss_stops_early_and_sees_past_outliers():
    kept, grown, error = numbers_printed_by("custom_loss.py")
    assert 5 < kept == grown - 10
    assert error < 0.25


def test_an_own_criterion_finds_the_features_that_matter_to_it():
    *features, error = numbers_printed_by("own_criterion.py")
    assert (features[0], features[2]) == (1, 4)
    assert error < 0.2
