"""Problems bind a genome to tests from `roadbed.envs`."""
