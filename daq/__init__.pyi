from .archive.catalogue import list_runs as list_runs
from .archive.run import Run as Run
from .control.headless import simulate_test as simulate_test
from .errors import UserError as UserError
from .setup.protocol import Protocol as Protocol
from .setup.rig import Rig as Rig
from .setup.specimen import Specimen as Specimen
from .sim.specimen import respond as respond
