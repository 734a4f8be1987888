"""Training TCSMAF: the shared recipe, with the four losses of Eq. 16."""

from inkmend.methods.tcsmaf.method import Tcsmaf
from inkmend.methods.tcsmaf.network import Generator
from inkmend.methods.training.inpainting import InpaintingRecipe


class TcsmafRecipe(InpaintingRecipe):
    def build(self) -> Generator:
        return Generator(self.preset.architecture)

    def method(self, network: Generator) -> Tcsmaf:
        return Tcsmaf(network, self.setting.device)
