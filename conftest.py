from contextlib import suppress

with suppress(ImportError):  # `make gpu` does without it
    from hypothesis import settings

    seeded = {"derandomize": True, "deadline": None, "max_examples": 60, "database": None}
    settings.register_profile("seeded", **seeded)
    settings.load_profile("seeded")
