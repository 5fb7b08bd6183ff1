"""The replication of Koenig, Kim and Deng (2024): its experiments, figures, tables and claims."""
