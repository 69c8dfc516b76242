from .judges import require_independent as require_independent
from .networks.encoders import load_encoder as load_encoder
from .networks.network import quick_dtype as quick_dtype
from .protocols import beneath as beneath
from .rewards.head_reward import HeadReward as HeadReward
