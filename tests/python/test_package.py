"""Tests of the installed Python package's public API."""

import copy
import itertools
import json
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import nimsweep as package
from nimsweep import Game


def test_proved_game_matches_show_json(run_nimsweep, tmp_path):
    game = Game("0.16", heaps=10**6)
    pattern = (game.status, game.preperiod, game.period, game.saltus, game.proof)
    assert pattern == ("proved", 105351, 149459, 0, "guy-smith")
    show_output = run_nimsweep(
        "show", "0.16", "--heaps", "1e6", "--at", "1e18", "--format", "json", cwd=tmp_path
    )
    show_output = json.loads(show_output)
    assert game[10**18] == game[1e18] == show_output["at"][0]["value"]
    assert all(
        show_output[name] == getattr(game, name) for name in game.columns if name != "seconds"
    )


def test_values_returns_int64_array():
    values = Game("lasker").values(1, 5_000_001)
    heaps = np.arange(1, 5_000_001)
    assert values.dtype == np.int64
    assert (values == heaps + np.array([-1, 0, 0, 1])[heaps % 4]).all()
    assert list(Game("S(1,2)")[np.int64(2) : 7]) == [2, 0, 1, 2, 0]
    assert len(Game("kayles").values(9, 9)) == 0


def test_open_game_raises_index_error_until_extended():
    game = Game("officers", heaps=500)
    assert (game.status, game.period, game.proof, len(list(game))) == ("open", None, None, 501)
    for query in [
        lambda: game[501],
        lambda: game[-1],
        lambda: game[10**30],
        lambda: game.values(0, 502),
    ]:
        with pytest.raises(IndexError):
            query()
    assert game.extend(600)[600] == Game("0.6")[600]


def test_options_and_winning_moves():
    kayles = Game("kayles")
    assert sorted(kayles.options(4)) == [(1, 1), (1, 2), (2,), (3,)]
    assert Game("nim").winning_moves([5, 3]) == [(5, (3,))]
    assert (kayles.outcome([7, 7]), kayles.winning_moves([7, 7])) == ("P", [])
    assert Game("nim misere").winning_moves([1, 1]) == [(1, ())]
    assert len(kayles.winning_moves([10**18, 31, 7], limit=50)) == 50
    with pytest.warns(UserWarning, match="may be more"):
        kayles.winning_moves([10**18, 31, 7])
    with pytest.raises(ValueError, match="limit"):
        kayles.options(10**18)


def test_invalid_input_raises_value_error_with_cli_message(tmp_path):
    command = [sys.executable, "-m", "nimsweep", "show", "0.7#"]
    result = subprocess.run(command, capture_output=True, text=True)
    with pytest.raises(ValueError) as error:
        Game("0.7#")
    assert (result.returncode, result.stderr) == (2, f"error: {error.value}\n")
    for invalid_arguments in [
        {"heaps": -1},
        {"heaps": 2.5},
        {"threads": 0},
        {"memory_limit": "lots"},
    ]:
        with pytest.raises(ValueError, match=next(iter(invalid_arguments))):
            Game("kayles", **invalid_arguments)
    with pytest.raises(ValueError, match="heaps"):
        package.run({"heps": 5, "family": [{"name": "f", "rules": "0.7"}]}, out=tmp_path / "out")
    with pytest.raises(FileNotFoundError):
        package.open(tmp_path)


def test_dict_config_and_value_lookup_by_alias(tmp_path):
    family = {"name": "<b>", "rules": ["S($a,5,7)", "grundy"], "params": {"a": range(1, 4)}}
    data = package.run({"heaps": 1e3, "family": [family]}, out=tmp_path / "out", threads=1)
    assert data.periods["a"].to_list() == [1, 2, 3, None]
    for rule in ["0.0 take=2,5,7", "Grundy's game"]:
        stored = package.open(tmp_path / "out").values(rule)
        assert stored["heap"].to_list() == list(range(1001))
        assert (stored["value"].to_numpy() == Game(rule).values(0, 1001)).all()
    with pytest.raises(KeyError, match="0.77"):
        data.values("kayles")
    assert data.open_classes["game"].to_list() == ["4!.0"]
    assert "&lt;b&gt;" in data._repr_html_() and "<td><b>" not in data._repr_html_()
    assert package.find([0, 0, 0, 1, 0, 2, 1, 0, 2], data)[0][:2] == ("4!.0", 0)


def test_run_supports_only_and_from_arguments(tmp_path):
    config = {"heaps": 2000, "family": [{"name": "f", "rules": ["0.16", "0.6"]}]}
    first = package.run(config, out=tmp_path / "a")
    extended = package.run(first, only="0.16", heaps="1e6", time_limit=60)
    assert extended.periods["status"].to_list() == ["proved", "open"]
    imported = package.run(config, out=tmp_path / "b", from_=extended)
    assert imported.periods.drop("stored_to").equals(extended.periods.drop("stored_to"))


def test_rejects_modified_table(tmp_path):
    data = package.run("caps", out=tmp_path / "caps", heaps=100)
    pl.read_parquet(data.path / "counts.parquet").head(3).write_parquet(
        data.path / "counts.parquet"
    )
    with pytest.raises(RuntimeError, match="counts.parquet"):
        _ = data.counts


def interrupt_call(call):
    """Sends SIGINT during `call` from a timer thread, which runs only if the GIL is released."""
    threading.Timer(0.6, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call()


def test_sigint_preserves_game_and_sweep_progress(tmp_path):
    game = Game("0.06", heaps=2000)
    interrupt_call(lambda: game.extend(10**9))
    assert game.computed_to > 2000 and game.stopped_by == "interrupt"

    config = {"heaps": 1e9, "family": [{"name": "f", "rules": "0.06"}]}
    start_time = time.monotonic()
    interrupt_call(lambda: package.run(config, out=tmp_path / "out"))
    assert time.monotonic() - start_time < 60
    row = package.open(tmp_path / "out").periods.row(0, named=True)
    assert row["computed_to"] > 2000 and row["stopped_by"] == "interrupt"


def test_game_repr_and_plot():
    import matplotlib

    matplotlib.use("agg")
    game = Game("kayles")
    assert repr(game) == "<Game 0.77 (kayles): proved, pre-period 71, period 12>"
    assert "n &gt;= 71" in game._repr_html_()
    assert list(game.plot().lines[0].get_ydata()) == list(game.values())


def test_import_does_not_load_numpy_or_polars():
    code = (
        "import sys, nimsweep; nimsweep.Game('kayles'); print({'numpy', 'polars'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_python_doc_examples_run(pytestconfig, tmp_path, monkeypatch):
    documentation = (pytestconfig.rootpath / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", documentation, re.DOTALL):
        exec(example, namespace)
    assert namespace["game"].period == 149459


def test_slices_match_list_slices():
    game = Game("officers", heaps=600)
    values = list(game)
    bounds = [None, 0, 5, 10, 600]
    for start, stop, step in itertools.product(bounds, bounds, [None, 3, 300, -1, -4, -300]):
        assert list(game[start:stop:step]) == values[start:stop:step], (start, stop, step)
    assert list(Game("nim")[0 : 10**18 : 4 * 10**17]) == [0, 4 * 10**17, 8 * 10**17]


def test_find_runs_in_forked_child():
    terms = [0, 1, 2, 3, 1, 4, 3, 2, 1, 4, 2, 6]
    expected = package.find(terms)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(package.find, [terms]).get(timeout=60) == expected


@pytest.mark.parametrize("rule", ["kayles", "0.6", "0.75 misere"])
def test_game_copies_are_equal_and_independent(rule):
    game = Game(rule, heaps=500)
    for duplicate in [pickle.loads(pickle.dumps(game)), copy.copy(game), copy.deepcopy(game)]:
        assert (duplicate.columns, str(duplicate)) == (game.columns, str(game))
        assert duplicate.extend(900)[900] == Game(rule, heaps=900)[900]
        assert game.computed_to <= 500


def test_threads_share_game():
    game, expected = Game("0.06", heaps=100), Game("0.06", heaps=16_000)

    def query_game(heap):
        return game.extend(heap)[heap], game.outcome([heap, 7]), game.status

    heaps = range(1000, 16_001, 1000)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(query_game, heaps)) == [
            (expected[heap], expected.outcome([heap, 7]), "open") for heap in heaps
        ]


def test_plot_covers_computed_range():
    import matplotlib

    matplotlib.use("agg")
    for last_heap in [200_000, 3_000_000]:
        game = Game("0.106", heaps=last_heap)
        heaps, values = game.plot().lines[0].get_data()
        assert (heaps[0], heaps[-1]) == (0, last_heap)
        assert (game.values()[heaps] == values).all()


def test_sigterm_saves_sweep(tmp_path):
    config = {"heaps": 1e9, "family": [{"name": "f", "rules": "0.06"}]}
    code = f"import nimsweep; nimsweep.run({config}, out='out', threads=1)"
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        assert b"0.06" in process.stderr.readline()
        process.terminate()
        assert process.wait(timeout=60) == -signal.SIGTERM
    row = package.open(tmp_path / "out").periods.row(0, named=True)
    assert row["computed_to"] > 2000 and row["stopped_by"] == "interrupt"


def test_spill_error_raises_os_error(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "nonexistent"))
    with pytest.raises(OSError, match="nonexistent"):
        Game("0.5242", heaps=4e7, memory_limit="32MiB")


def test_misere_search_stays_within_memory_limit():
    code = """
import resource, nimsweep
get_peak_kib = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
baseline = get_peak_kib()
game = nimsweep.Game("0.07 misere", heaps=40, memory_limit="32MiB")
assert game.stopped_by == "memory" and "genus" in str(game)
print(get_peak_kib() - baseline)
"""
    # A child starts with its parent's peak, so start it from a small shell.
    command = ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, code]
    assert int(subprocess.check_output(command)) < 32 * 1024


def test_structural_attributes():
    assert Game("4.4").standard_form == {"game": "0.77", "shift": 1}
    sparse = Game("0.16", heaps=10**4)
    assert (len(sparse.rare_heaps), sparse.rare_heaps[-1]) == (sparse.rare_count, sparse.last_rare)
    assert (sparse.quotient, sparse.recorded["period"]) == (None, 149459)
    assert Game("0.06", heaps=2000).rare_heaps is None
    assert Game("lasker every-part=2..", heaps=20_000).structure == "2-automatic"
    misere = Game("0.3F misere", heaps=8)
    assert (misere.quotient["order"], misere.genus(13)) == (64, "7^075")
    assert Game("grundy misere", heaps=12).outcome([50]) == "P"
    with pytest.raises(ValueError, match="misere"):
        sparse.genus(3)


def test_dataset_tables_games_and_copies(tmp_path):
    config = {"heaps": 3000, "family": [{"name": "f", "rules": ["0.77", "0.16"]}]}
    data = package.run(config, out=tmp_path / "out")
    assert data.cycles["value"].to_list() == list(Game("kayles")[71:83])
    rare_heaps = data.rare_heaps.filter(game="0.16")["heap"].to_list()
    assert rare_heaps == data.game("0.16", heaps=10).rare_heaps
    assert (len(data.runs), len(data.checks), len(data.conjectures)) == (1, 0, 0)
    assert data.values("kayles").equals(pickle.loads(pickle.dumps(data)).values("kayles"))


def test_imported_cycle_survives_pickling(pytestconfig):
    game = Game("0.4504", from_=pytestconfig.rootpath / "data/four-digits")
    duplicate = pickle.loads(pickle.dumps(game))
    assert (duplicate.status, duplicate.period) == ("proved", 110)
    assert duplicate[10**18] == game[10**18 + 110]
    with pytest.raises(IndexError, match="pre-period"):
        game[10**9]


def test_sigint_ends_lease_wait(tmp_path):
    lease = tmp_path / "state/leases/remote.lock"
    lease.parent.mkdir(parents=True)
    lease.write_text(json.dumps({"host": "remote", "process": 1, "shard": None, "fingerprint": ""}))
    interrupt_call(lambda: package.run(out=tmp_path))
    assert lease.exists(), "the run waited until the lease expired"
