"""Search algorithms. They ask and are told, and know nothing about vehicles."""
