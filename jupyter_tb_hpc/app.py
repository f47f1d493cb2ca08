"""The server extension: options, wiring and shutdown."""

import copy
from pathlib import Path
from typing import Any

from jupyter_server.extension.application import ExtensionApp
from jupyter_server.extension.config import ExtensionConfigManager
from traitlets.config import Config

from .boards.board import Board
from .magic import programs
from .options import Options, complaint_about, sound_environments
from .schedulers import JOB_VARIABLE
from .service import Service
from .web import handlers, ports
from .web.entrance import Entrance

EVENT_SCHEMA = "https://jupyter-tb-hpc.invalid/events/board"
SECTION = "TensorBoardHPC"


class TensorBoardHPC(ExtensionApp, Options):
    """The extension. No bad option or socket directory keeps Jupyter from starting."""

    name = "jupyter_tb_hpc"
    description = "Private, per-user TensorBoards behind Jupyter's login."

    def __init__(self, **kwargs: Any) -> None:
        self.complaints: dict[str, str] = {}
        self.service: Service | None = None
        self._entrance: Entrance | None = None
        super().__init__(**kwargs)

    def _config_file_name_default(self) -> str:
        return "jupyter_tb_hpc_config"

    def update_config(self, config: Config) -> None:
        """Leave out bad options, which would otherwise keep the extension from loading."""
        section = config.get(SECTION, {})
        jupyters_own = ExtensionApp.class_traits()
        ours = {name: value for name, value in section.items() if name not in jupyters_own}
        bad = {name: why for name, value in ours.items() if (why := complaint_about(name, value))}
        self.complaints.update(bad)
        if bad:
            config = copy.copy(config)
            config[SECTION] = Config({k: v for k, v in section.items() if k not in bad})
            if "environments" in bad:
                config[SECTION]["environments"] = sound_environments(section["environments"])
        super().update_config(config)

    def load_drop_ins(self) -> None:
        """Read our options from `jupyter_server_config.d`, which Jupyter does not do itself."""
        manager = ExtensionConfigManager(read_config_path=self.config_file_paths)
        section = manager.get("jupyter_server_config").get(SECTION, {})
        unset = {k: v for k, v in section.items() if k not in self.config.get(SECTION, {})}
        self.update_config(Config({SECTION: unset}))

    def initialize_settings(self) -> None:
        server = self.serverapp
        assert server is not None and server.event_logger is not None
        self.load_drop_ins()
        service = Service(
            self,
            root=getattr(server.contents_manager, "root_dir", None) or server.root_dir,
            base_url=server.base_url,
            kernel_specs=server.kernel_spec_manager,
            secret=server.identity_provider.token,
            complaints=self.complaints,
            on_change=self._announce,
        )
        self.service = service
        for name, complaint in self.complaints.items():
            extent = " in part" if name == "environments" and self.environments else ""
            self.log.error("c.%s.%s is ignored%s: %s", SECTION, name, extent, complaint)
        for schema in ("board-event.yaml", "show-event.yaml"):
            server.event_logger.register_event_schema(Path(__file__).with_name(schema))
        page_config = server.web_app.settings.setdefault("page_config_data", {})
        page_config["tbHpcProgram"] = programs.full_path(programs.OUR_PROGRAM)
        page_config["tbHpcJobVariable"] = JOB_VARIABLE
        ports.route_ports(service, server)
        try:
            self._entrance = Entrance(service, server)
        except OSError as error:
            self.log.error("Boards cannot start: %s", error)
        else:
            server.io_loop.add_callback(self._entrance.open)
            server.io_loop.add_callback(service.upkeep.start)

    def initialize_handlers(self) -> None:
        assert self.service is not None
        self.handlers = handlers.routes(self.service)

    def _announce(self, board: Board, action: str) -> None:
        assert self.serverapp is not None and self.serverapp.event_logger is not None
        cause = f": {board.error!r}" if board.error else ""
        self.log.info("TensorBoard %d %s %r%s", board.id, action, board.spec.logdirs, cause)
        data = {"action": action, "id": board.id, "logdirs": list(board.spec.logdirs)}
        self.serverapp.event_logger.emit(schema_id=EVENT_SCHEMA, data=data)

    async def stop_extension(self) -> None:
        if self._entrance is not None:
            self._entrance.close()
        if self.service is not None:
            await self.service.close()
