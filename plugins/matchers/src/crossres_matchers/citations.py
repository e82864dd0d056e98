"""The BibTeX entries that reports give for these methods."""

DLIB = """@article{king2009dlib,
  author = {D. King},
  title = {Dlib-ml: A Machine Learning Toolkit},
  journal = {Journal of Machine Learning Research},
  volume = {10},
  year = {2009},
}"""

EIGENFACES = """@article{turk1991eigenfaces,
  author = {M. Turk and A. Pentland},
  title = {Eigenfaces for Recognition},
  journal = {Journal of Cognitive Neuroscience},
  volume = {3},
  number = {1},
  year = {1991},
}"""

FISHERFACES = """@article{belhumeur1997fisherfaces,
  author = {P. Belhumeur and J. Hespanha and D. Kriegman},
  title = {Eigenfaces vs. {Fisherfaces}: Recognition Using Class Specific Linear Projection},
  journal = {IEEE Transactions on Pattern Analysis and Machine Intelligence},
  volume = {19},
  number = {7},
  year = {1997},
}"""

LBP = """@article{ahonen2006lbp,
  author = {T. Ahonen and A. Hadid and M. Pietikainen},
  title = {Face Description with Local Binary Patterns: Application to Face Recognition},
  journal = {IEEE Transactions on Pattern Analysis and Machine Intelligence},
  volume = {28},
  number = {12},
  year = {2006},
}"""

LGBP = """@inproceedings{zhang2005lgbp,
  author = {W. Zhang and S. Shan and W. Gao and X. Chen and H. Zhang},
  title = {Local {Gabor} Binary Pattern Histogram Sequence ({LGBPHS}): A Novel Non-Statistical
    Model for Face Representation and Recognition},
  booktitle = {IEEE International Conference on Computer Vision (ICCV)},
  year = {2005},
}"""

SFACE = """@article{zhong2021sface,
  author = {Y. Zhong and W. Deng and J. Hu and D. Zhao and X. Li and D. Wen},
  title = {{SFace}: Sigmoid-Constrained Hypersphere Loss for Robust Face Recognition},
  journal = {IEEE Transactions on Image Processing},
  volume = {30},
  year = {2021},
}"""
