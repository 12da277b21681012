"""Worker processes, and their deaths.

Each reaches GitHub's API by a port of its own. So it is known whose write has just come in, and
that worker is surely in the middle of a job: it is killed as it waits for the answer.
"""

import os
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from itertools import cycle

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from tests.fake_github.api import PREFIX
from tests.processes import BIN, running

_BEFORE, _AFTER = "kills before a write", "kills after a write"
_FROZEN_SECONDS = 45


class Crew:
    def __init__(self, github, seats, database_url):
        """`seats` has a folder and an environment for each worker, and for its successors."""
        self.counts, self._freezes = Counter(), 0
        self._github, self._seats, self._workers = github, seats, {}
        self._sqlite = database_url.partition("sqlite:///")[2]
        self._lock, self._owed, self._moments = threading.Lock(), 0, cycle([_AFTER, _BEFORE])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for worker in self._workers.values():
            worker.process.terminate()  # all at once, as each takes a moment
        for worker in self._workers.values():
            worker.close()

    def kill_one_soon(self):
        with self._lock:
            self._owed += 1

    def freeze_one_soon(self):
        with self._lock:
            self._freezes += 1

    def fill_seats(self):
        for folder, env in self._seats.items():
            worker = self._workers.get(folder)
            if worker and not worker.doomed:
                assert worker.process.poll() is None, f"A worker exited: see {folder}/sheriff.log."
            elif worker is None or worker.process.poll() is not None:
                if worker:
                    worker.close()
                self._workers[folder] = _Worker(folder, env, self._serve)

    def _serve(self, worker, request):
        self._freeze_if_owed(worker, request)
        moment = self._moment_of_death(worker, request)
        response = Response(status=502) if moment == _BEFORE else self._github._serve(request)
        if moment:
            os.kill(worker.process.pid, signal.SIGKILL)  # as for lack of memory: its git lives on
        return response

    def _freeze_if_owed(self, worker, request):
        """Between its look and its write, and for long enough that others adopt its jobs."""
        with self._lock:
            if self._freezes and request.path.endswith("/comments") and request.method == "GET":
                worker.process.send_signal(signal.SIGSTOP)
                is_frozen = not self._stops_everyone()
                self._freezes -= is_frozen
                self.counts["freezes"] += is_frozen
                seconds = _FROZEN_SECONDS if is_frozen else 0
                threading.Timer(seconds, worker.process.send_signal, [signal.SIGCONT]).start()

    def _stops_everyone(self):
        """SQLite has one writer at a time, so nobody can adopt from one that stopped in a write."""
        if not self._sqlite:
            return False
        time.sleep(0.2)  # for the signal to arrive
        with closing(sqlite3.connect(self._sqlite, timeout=3)) as database:
            try:
                database.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        return False

    def _moment_of_death(self, worker, request):
        writes = request.method != "GET" and request.path.startswith(f"{PREFIX}/repos/")
        matters = writes and not request.path.endswith("/reactions")
        with self._lock:
            if not (matters and self._owed) or worker.doomed:
                return None
            self._owed, worker.doomed, moment = self._owed - 1, True, next(self._moments)
            self.counts.update(["kills", moment])
            return moment


class _Worker:
    def __init__(self, folder, env, serve):
        self.doomed, self._stack = False, ExitStack()
        application = Request.application(lambda request: serve(self, request))
        door = make_server("127.0.0.1", 0, application, threaded=True, request_handler=_Quiet)
        threading.Thread(target=door.serve_forever, args=[0.1], daemon=True).start()
        self._stack.callback(door.shutdown)
        env = env | {"GITHUB_API_URL": f"http://127.0.0.1:{door.port}{PREFIX}"}
        self.process = self._stack.enter_context(running([BIN / "sheriff", "worker"], env, folder))

    def close(self):
        self._stack.close()


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *_):
        pass
